"""The order of things: runs, the Ray session, placement and checkpoints."""
