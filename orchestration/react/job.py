"""A React run from end to end: plan, train on Ray, save, test."""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w
from safetensors import SafetensorError

from actors.messages import WriteTwins
from actors.service import Setup
from core.errors import HopelessRunError, InputError, MithridateError
from core.models import hub
from core.react.records import Rewrite
from core.react.schedule import Schedule
from core.storage import write_text
from core.texts.records import Example
from orchestration.cluster.placement import ROLES
from orchestration.cluster.reservations import Planner
from orchestration.cluster.sites import Site
from orchestration.commands import as_failure, own_command
from orchestration.progress import say
from orchestration.react import outputs as react_outputs
from orchestration.react.checkpoints import Checkpoints, prune
from orchestration.react.data import Selection, length_warnings
from orchestration.react.export import export_detector, probe_warnings
from orchestration.react.loop import train
from orchestration.react.plan import Options, Plan, check_server, make_plan
from orchestration.react.team import Team, supervise
from orchestration.react.twins import Twins
from orchestration.run_files import (
    CHECKPOINTS_FOLDER,
    CONFIG_FILE,
    DETECTOR_FOLDER,
    METRICS_FILE,
    RECORD_FILE,
)
from orchestration.run_folder import RunFolder, default_folder, note_if_new
from orchestration.site_choice import AnySite, run_at


@dataclass(frozen=True)
class FinishedRun:
    folder: RunFolder
    metrics: dict[str, Any]


def run(options: Options, site: AnySite) -> FinishedRun:
    hub.quieten()
    name = options.train.name.split(".")[0] if options.train else "demo"
    out = options.out or default_folder(name or "react", options.resume)
    with run_at(site, out, options.resume) as folder:
        is_bare = options == Options(out=options.out, resume=True)
        if is_bare and not (folder.path / RECORD_FILE).exists():
            raise InputError(
                f"There is no run in {folder.name} to resume. Name its folder with --out, or if "
                "it was stopped before it began, repeat the command that started it."
            )
        note_if_new(folder, options.resume)
        metrics_file = folder.path / METRICS_FILE  # written last
        was_finished = metrics_file.exists()
        with _advised(folder, site):
            site.rejoin(folder)
        plan = make_plan(options, folder.path, site.survey)
        if was_finished:
            say(f"The run in {folder.name} has already finished.")
        if not metrics_file.exists():
            with _advised(folder, site):
                _begin(plan, folder, site)
        return FinishedRun(folder, json.loads(metrics_file.read_bytes()))


@contextmanager
def _advised(folder: RunFolder, site: AnySite) -> Iterator[None]:
    try:
        yield
    except (MithridateError, KeyboardInterrupt, OSError, SafetensorError) as error:
        options = shlex.join(["--resume", "--out", folder.name, *site.options])
        advice = f"To continue: {own_command()} train {options}"
        raise as_failure(error, advice * (folder.path / RECORD_FILE).exists()) from None


def _begin(plan: Plan, folder: RunFolder, site: AnySite) -> None:
    settings = plan.record.settings
    if isinstance(site, Site):
        check_server(settings.generator)
    write_text(folder.path / RECORD_FILE, plan.record.model_dump_json(indent=2))
    write_text(folder.path / CONFIG_FILE, tomli_w.dumps(settings.model_dump()))
    folder.publish(must=True)
    if isinstance(site, Site):
        carry_out(plan, folder, site)
    else:
        key = settings.generator.api_key_variable
        site.run(folder, "training", plan, plan.model_names(), [key] if key else [])


def carry_out(plan: Plan, folder: RunFolder, site: Site) -> None:
    record, settings, path = plan.record, plan.record.settings, folder.path
    planner = Planner(site.survey, plan.request(site.survey()))
    say(f"Training with the {record.preset} preset, into {folder.name} ({planner.cluster}).")
    for warning in plan.warnings:
        say(f"Warning: {warning}")

    keep = settings.recovery.keep_checkpoints
    checkpoints = Checkpoints(path / CHECKPOINTS_FOLDER, keep, record.provenance(), folder.publish)
    with site.session(planner.placement, plan.model_names()) as locate:
        fetchers = {
            role: partial(hub.fetch, model, f"{role}.model", locate)
            for role, model in record.models.items()
        }
        training, test = supervise(
            lambda team: _train(team, plan, path, checkpoints), planner, fetchers, settings.recovery
        )

    last = checkpoints.latest()
    if last.step != Schedule(training, settings).total_steps:
        raise MithridateError("The last checkpoint was damaged as it was written. Check the disk.")
    target = hub.fetch(record.models["target"], "target.model", site.locate)
    export_detector(record, path, target, last.states["target"], training, last.journal)
    last.states.clear()
    react_outputs.write_journal(record, path, last.journal)
    warnings = plan.warnings + probe_warnings(path / DETECTOR_FOLDER)
    if plan.training.twins:
        warnings += length_warnings(training, "training")
    warnings += length_warnings(test, "test")
    metrics = react_outputs.measure(record, path, test, last.journal) | {"warnings": warnings}
    metrics["calibration"] = react_outputs.calibrate(path, plan.calibration_texts)
    prune(path / CHECKPOINTS_FOLDER, 1)
    write_text(path / METRICS_FILE, json.dumps(metrics, indent=2))


def _train(
    team: Team, plan: Plan, folder: Path, checkpoints: Checkpoints
) -> tuple[list[Example], list[Example]]:
    """Train from the last checkpoint to the end. Returns the training and the test examples."""
    settings = plan.record.settings
    setup = Setup(settings, threads=plan.record.threads)
    key = settings.generator.api_key_variable
    generator = replace(setup, secrets={key: os.environ[key]} if key in os.environ else {})
    last = checkpoints.latest()
    if last.step:
        say(f"Continuing from step {last.step}.")

    def write_twins(texts: list[str], seed: int) -> list[Rewrite]:
        team.start({"generator": generator}, last.step, last.states)
        return team["generator"].ask(WriteTwins(last.step, texts, seed))

    twins = Twins(folder / "twins.json", settings)
    training = twins.complete(plan.training, "Twins to train on", write_twins)
    test = twins.complete(plan.test, "Twins to test on", write_twins)

    digest = Selection(training).digest()
    if last.step and digest != last.journal.training_digest:
        raise HopelessRunError(
            "The twins in twins.json are not those that this run began with. "
            "Restore that file, or start a new run."
        )
    last.journal.training_digest = digest

    schedule = Schedule(training, settings)
    if last.step < schedule.total_steps:
        setups = dict.fromkeys(ROLES, replace(setup, total_steps=schedule.total_steps))
        setups["generator"] = generator
        setups["pool"] = replace(setups["pool"], texts=[example.text for example in training])
        team.start(setups, last.step, last.states)
        last.states.clear()  # the actors have them now, and they are large
        train(team, schedule, settings, last.journal, checkpoints)
    return training, test
