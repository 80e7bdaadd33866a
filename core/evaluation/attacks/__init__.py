"""Disguises for texts, used only to measure detectors."""
