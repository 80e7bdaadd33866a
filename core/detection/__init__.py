"""Scoring texts with a saved detector."""
