"""React's parties as services, and the fan-out's tasks."""
