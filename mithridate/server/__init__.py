"""A page and a JSON endpoint, over one loaded detector."""
