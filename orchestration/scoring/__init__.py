"""Scoring a corpus in tasks, resumably."""
