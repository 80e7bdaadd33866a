"""The only code that loads or runs a network."""
