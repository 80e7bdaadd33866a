"""The commands behind every published figure. Run them from the checkout, one at a time."""
