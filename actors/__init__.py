"""Thin Ray services around the parties in core.react."""
