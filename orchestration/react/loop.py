"""Both phases of training, from wherever a checkpoint left off, saving on the way."""

import time

from core.react.schedule import Schedule
from core.react.settings import Settings
from orchestration.commands import InterruptedRunError, deferred_interrupts
from orchestration.progress import progress
from orchestration.react.checkpoints import Checkpoint, Checkpoints
from orchestration.react.journal import Journal
from orchestration.react.steps import Steps
from orchestration.react.team import Team

_REWRITING_SHARE = 0.65  # of an adversarial step's time


def train(
    team: Team, schedule: Schedule, settings: Settings, journal: Journal, checkpoints: Checkpoints
) -> None:
    steps = Steps(team, schedule, settings, journal)
    first = len(journal.steps)
    phases = [
        ("Clean steps", steps.clean, 0, schedule.clean_steps),
        ("Adversarial steps", steps.adversarial, schedule.clean_steps, schedule.total_steps),
    ]
    saved_at = time.monotonic()
    with deferred_interrupts() as interrupted:
        for title, take_step, start, end in phases:
            remaining = range(max(first, start), end)
            if not remaining:
                continue
            with progress(title, end - start, remaining[0] - start) as advance:
                for step in remaining:
                    take_step(step)
                    stopping = interrupted.is_set()
                    due = time.monotonic() - saved_at >= settings.recovery.checkpoint_seconds
                    if due or stopping or step + 1 == end:
                        steps.settle()
                        checkpoints.save(Checkpoint(step + 1, team.snapshot(step + 1), journal))
                        saved_at = time.monotonic()
                        if interrupted.is_set():
                            raise InterruptedRunError(
                                f"Stopped, and saved {step + 1} of {schedule.total_steps} steps."
                            )
                    rewritten = max(journal.rewrites, default=step) - step
                    advance(1, ahead=_REWRITING_SHARE * rewritten)
