"""Reading, normalising and splitting texts."""
