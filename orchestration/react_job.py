"""A React run from end to end: plan, train on Ray, save, test."""

import json
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli_w
from safetensors import SafetensorError

from actors.messages import WriteTwins
from core.errors import HopelessRunError, InputError, MithridateError
from core.models import hub
from core.react.records import Rewrite
from core.react.schedule import Schedule
from core.storage import write_text
from core.texts.records import Example
from orchestration import react_outputs
from orchestration.checkpoints import Checkpoints
from orchestration.commands import as_failure, own_command
from orchestration.placement import ROLES
from orchestration.progress import say
from orchestration.react_data import Selection, length_warnings
from orchestration.react_loop import train
from orchestration.react_plan import Options, Plan, make_plan
from orchestration.run_folder import RECORD_FILE, claim, default_folder
from orchestration.session import local_ray
from orchestration.team import Team, supervise
from orchestration.twins import Twins


@dataclass(frozen=True)
class Outcome:
    folder: Path
    metrics: dict[str, Any]


def run(options: Options) -> Outcome:
    hub.quieten()
    name = options.train.name.split(".")[0] if options.train else "demo"
    folder = options.out or default_folder(name or "react", options.resume)
    if options == Options(out=options.out, resume=True) and not (folder / RECORD_FILE).exists():
        raise InputError(
            f"There is no run in {folder} to resume. Name its folder with --out, or if it was "
            "stopped before it began, repeat the command that started it."
        )
    with claim(folder, options.resume):
        plan = make_plan(options, folder)
        metrics_file = folder / react_outputs.METRICS_FILE
        if metrics_file.exists():  # written last
            say(f"The run in {folder} has already finished.")
            return Outcome(folder, json.loads(metrics_file.read_bytes()))
        try:
            metrics = _carry_out(plan)
        except (MithridateError, KeyboardInterrupt, OSError, SafetensorError) as error:
            raise _with_advice(error, folder) from None
        return Outcome(folder, metrics)


def _with_advice(error: BaseException, folder: Path) -> MithridateError:
    error = as_failure(error)
    if not isinstance(error, HopelessRunError) and (folder / RECORD_FILE).exists():
        out = shlex.quote(str(folder))
        error.add_note(f"To continue: {own_command()} train --resume --out {out}")
    return error


def _carry_out(plan: Plan) -> dict[str, Any]:
    record, settings, folder = plan.record, plan.record.settings, plan.folder
    write_text(folder / RECORD_FILE, record.model_dump_json(indent=2))
    write_text(folder / "config.toml", tomli_w.dumps(settings.model_dump()))
    hardware = f"{record.threads} cores" + f" and {plan.gpus} GPUs" * bool(plan.gpus)
    say(f"Training on this machine ({hardware}) with the {record.preset} preset, into {folder}.")
    for warning in plan.warnings:
        say(f"Warning: {warning}")

    keep = settings.recovery.keep_checkpoints
    checkpoints = Checkpoints(folder / "checkpoints", keep, record.provenance())
    with local_ray(record.threads, plan.gpus):
        training, test = supervise(
            lambda team: _train(team, plan, checkpoints), plan.shares, settings.recovery
        )

    last = checkpoints.latest()
    if last.step != Schedule(training, settings).total_steps:
        raise MithridateError("The last checkpoint was damaged as it was written. Check the disk.")
    if not (folder / react_outputs.DETECTOR_FOLDER).exists():
        react_outputs.export_detector(plan, last.states["target"], training)
    last.states.clear()
    react_outputs.write_journal(plan, last.journal)
    warnings = list(plan.warnings)
    if plan.training.twins:
        warnings += length_warnings(training, "training")
    warnings += length_warnings(test, "test")
    metrics = react_outputs.measure(plan, test, last.journal) | {"warnings": warnings}
    checkpoints.prune(1)
    write_text(folder / react_outputs.METRICS_FILE, json.dumps(metrics, indent=2))
    return metrics


def _train(team: Team, plan: Plan, checkpoints: Checkpoints) -> tuple[list[Example], list[Example]]:
    """Train from the last checkpoint to the end. Returns the training and the test examples."""
    settings = plan.record.settings
    last = checkpoints.latest()
    if last.step:
        say(f"Continuing from step {last.step}.")

    def write_twins(texts: list[str], seed: int) -> list[Rewrite]:
        team.start({"generator": plan.setup("generator")}, last.step, last.states)
        return team["generator"].ask(WriteTwins(last.step, texts, seed))

    twins = Twins(plan.folder / "twins.json", settings)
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
        setups = {
            role: replace(plan.setup(role), total_steps=schedule.total_steps) for role in ROLES
        }
        setups["pool"] = replace(setups["pool"], texts=[example.text for example in training])
        team.start(setups, last.step, last.states)
        last.states.clear()  # the actors have them now, and they are large
        train(team, schedule, settings, last.journal, checkpoints)
    return training, test
