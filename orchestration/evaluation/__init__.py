"""Measuring detectors: one at a time, or a grid of them on Ray."""
