"""What a large pool costs a step, and how near the shortlist's anchors come to the exact ones."""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import typer

from actors import messages
from actors.service import Setup
from core.arrays import Floats
from core.models import hub
from core.react.pool import Pool
from core.react.presets import PRESETS, resolve
from core.react.schedule import Schedule
from core.texts.passages import opening, split_passages
from core.texts.splits import sample_per_label
from orchestration.cluster.machine import this_machine
from orchestration.cluster.placement import ROLES, TrainingRequest
from orchestration.cluster.reservations import Planner
from orchestration.react.data import load_examples
from orchestration.react.journal import Journal
from orchestration.react.steps import Steps, rate
from orchestration.react.team import Team
from orchestration.session import local_ray

_THREADS = min(joblib.cpu_count(), 2)


def _closeness(margins: Floats, texts: list[str], row: Any) -> dict[str, Any]:
    """Where the anchors that were used stand among the exact scores of the whole pool."""
    human, machine = (
        margins[texts.index(each[0])] for each in (row.human_anchors, row.machine_anchors)
    )
    return {
        "ranks": [int((margins < human).sum()) + 1, int((margins > machine).sum()) + 1],
        "share_of_exact_spread": float((machine - human) / np.ptp(margins)),
    }


def _measure(setups: dict[str, Setup], schedule: Schedule, texts: list[str]) -> dict[str, Any]:
    """The second round: the first scores the whole pool once, which is timed apart."""
    planner = Planner(this_machine, TrainingRequest({"generator": 0}, False, _THREADS))
    team, journal = Team(planner, {}, patience=900), Journal()
    team.start(setups | {"pool": replace(setups["pool"], texts=texts)}, 0, {})
    steps = Steps(team, schedule, setups["pool"].settings, journal)
    for step in range(schedule.clean_steps):
        steps.clean(step)
    first = schedule.round_at(schedule.clean_steps)
    began = time.monotonic()
    for step in first:
        steps.adversarial(step)
    steps.settle()
    first_seconds = time.monotonic() - began

    second = schedule.round_at(first.stop)
    pool = Pool([], setups["pool"].settings.pool)
    pool.restore(team["pool"].ask(messages.Snapshot(second.start)))
    began = time.monotonic()
    margins, _ = rate(team["surrogate"], second.start, pool.texts)
    exact_seconds, began = time.monotonic() - began, time.monotonic()
    for step in second:
        steps.adversarial(step)
    steps.settle()
    seconds = time.monotonic() - began
    team.dismiss()
    return {
        "seconds_a_step": seconds / len(second),
        "first_round_seconds": first_seconds,
        "exact_rescoring_seconds": exact_seconds,
        **_closeness(margins, pool.texts, journal.rewrites[second.start][0]),
    }


def main(data: Path, size: int = 2000, words: int = 60, seed: int = 66) -> None:
    """DATA holds train.jsonl.gz. The same 32 shots are trained on beside either pool.

    They are cut to WORDS words: the cheaper the rest of a step, the more the pool would show.
    """
    hub.quieten()
    changes = {"generator": {"backend": "transformers"}, "training": {"adversarial_epochs": 3}}
    settings = resolve(PRESETS["cpu"], changes, {"seed": seed})
    examples = load_examples(data / "train.jsonl.gz")
    shots = sample_per_label(examples, 16, seed)
    schedule = Schedule([replace(each, text=opening(each.text, words)) for each in shots], settings)
    setups = {role: Setup(settings, "", _THREADS, 0, schedule.total_steps) for role in ROLES}
    for role in ("generator", "surrogate", "target"):
        model = hub.describe(getattr(settings, role).model, role)
        setups[role] = replace(setups[role], folder=hub.fetch(model, role))

    small = [each.text for each in schedule.examples]
    others = [
        part for each in examples if each not in shots for part in split_passages(each.text, 120)
    ]
    with local_ray(_THREADS, 0):
        pools = [small, (small + others)[:size]]
        report = {len(texts): _measure(setups, schedule, texts) for texts in pools}
    few, many = (each["seconds_a_step"] for each in report.values())
    print(json.dumps({"pools": report, "ratio": many / few}, indent=2))


if __name__ == "__main__":
    typer.run(main)
