"""The methods, as plain Python: no Ray and no command line."""
