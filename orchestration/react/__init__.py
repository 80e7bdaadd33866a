"""A React run: its plan, its steps, its checkpoints and what it leaves."""
