"""From a text to its score and verdict: the methods, calibration and spans."""
