"""`python -m mithridate`."""

from mithridate.cli import app

app(prog_name="mithridate")
