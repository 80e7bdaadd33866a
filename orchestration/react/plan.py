"""Everything that can be settled, or refused, before the long work starts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import BaseModel

from core.models import hub
from core.models.generators.backends import choose_backend, open_generator
from core.models.generators.chat_template import check_chat_template
from core.models.generators.protocol import Request
from core.models.generators.settings import GeneratorSettings
from core.react.presets import PRESETS, resolve
from core.react.settings import Settings
from core.settings import Overrides, default_preset, preset_named, read_overrides
from core.texts.options import USUAL, ReadOptions
from orchestration.cluster.placement import Cluster, TrainingRequest, place
from orchestration.progress import say
from orchestration.react.calibration import choose_humans
from orchestration.react.data import Selection, load_examples, select, warn_of_shortcuts
from orchestration.react.demo import DEMO_SETTINGS, demo_examples
from orchestration.react.needs import check_disk, estimate_needs
from orchestration.react.record import Record, changed_settings, weighty_settings
from orchestration.react.samples import sample_named
from orchestration.run_folder import read_record, refuse_changes


@dataclass(frozen=True)
class Options:
    """What the user asked for. When resuming, None means as before."""

    train: Path | None = None
    test: Path | None = None
    out: Path | str | None = None
    preset: str | None = None
    config: Path | None = None
    overrides: Overrides = field(default_factory=dict)
    resume: bool = False
    human: Path | None = None
    reading: ReadOptions = USUAL


class Plan(BaseModel):
    """All that a job needs: it names no file of the user's but a model's folder."""

    record: Record
    training: Selection
    test: Selection
    warnings: list[str]
    calibration_texts: list[str]

    def model_names(self) -> list[str]:
        return [model.name for model in self.record.models.values()]

    def request(self, cluster: Cluster) -> TrainingRequest:
        return _request(self.record.models, self.record.settings, cluster, self.record.threads)


def make_plan(options: Options, folder: Path, survey: Callable[[], Cluster]) -> Plan:
    before = read_record(Record, folder)
    train_file = options.train or (before.train_file if before else None)
    test_file = options.test or (before.test_file if before else None)
    human_file = options.human or (before.human_file if before else None)

    cluster = survey()
    preset = options.preset or (before.preset if before else default_preset(cluster.gpu_sizes))
    settings = _settings(options, preset, before, is_demo=not train_file, cluster=cluster)
    if before:
        refuse_changes(changed_settings(before.settings, settings))
    given = {name: value for name, value in vars(options.reading).items() if value}
    reading = replace(before.reading if before else USUAL, **given)
    sample = sample_named(train_file) if train_file else None
    train_file = sample or train_file
    is_sample = bool(sample) or bool(before and before.is_sample and not options.train)
    examples = (
        demo_examples()
        if not train_file
        else load_examples(train_file, USUAL if is_sample else reading)
    )
    # Names that the training table has aren't slips, and the other files may use the usual ones.
    others = replace(
        reading, is_lenient=bool(train_file and train_file.is_file() and not is_sample)
    )
    test_examples = load_examples(test_file, others) if test_file else None
    training, test = select(examples, test_examples, settings)

    models = _describe_models(settings, before)
    request = _request(models, settings, cluster, before.threads if before else None)
    record = Record(
        preset=preset,
        settings=settings,
        models=models,
        threads=place(cluster, request).threads,
        train_file=train_file.resolve() if train_file else None,
        test_file=test_file.resolve() if test_file else None,
        training_digest=training.digest(),
        test_digest=test.digest(),
        human_file=human_file.resolve() if human_file else None,
        reading=reading,
        is_sample=is_sample,
    )
    if before:
        refuse_changes(_changed_inputs(before, record))
    check_disk(folder, record.models)
    warnings = [] if training.twins else warn_of_shortcuts(examples, training.examples)
    humans = choose_humans(examples, training, test, human_file, others)
    # On a cluster, each node downloads the weights that it needs.
    _check_models(record, weights=cluster.private)
    return Plan(
        record=record, training=training, test=test, warnings=warnings, calibration_texts=humans
    )


def _request(
    models: dict[str, hub.Model], settings: Settings, cluster: Cluster, threads: int | None
) -> TrainingRequest:
    on_gpu = bool(cluster.gpus)
    return TrainingRequest(estimate_needs(models, settings, on_gpu), on_gpu, threads)


def _settings(
    options: Options, preset: str, before: Record | None, is_demo: bool, cluster: Cluster
) -> Settings:
    base = [preset_named(PRESETS, preset), DEMO_SETTINGS if is_demo else {}]
    if before and preset != before.preset:
        refuse_changes([f"--preset was {before.preset}, and is now {preset}"])
    if before:
        # It stands on its own settings, since a later release's presets may differ. But a file
        # says afresh how to reach a server, or one server's key could go to another.
        own = before.settings
        base.append(weighty_settings(own) if options.config else own.model_dump())
    from_file = read_overrides(options.config) if options.config else {}
    settings = resolve(*base, from_file, options.overrides)
    backend: str
    if before and settings.generator.backend == "auto":
        backend = "server" if settings.generator.url else before.settings.generator.backend
    else:
        backend = choose_backend(settings.generator, bool(cluster.gpus), cluster.has_vllm)
    return resolve(settings.model_dump(), {"generator": {"backend": backend}})


def _describe_models(settings: Settings, before: Record | None) -> dict[str, hub.Model]:
    roles = ["surrogate", "target"]
    if settings.generator.backend != "server":
        roles.insert(0, "generator")
    return {
        role: hub.describe(
            getattr(settings, role).model,
            f"{role}.model",
            before.models[role].revision if before else None,
        )
        for role in roles
    }


def _check_models(record: Record, weights: bool) -> None:
    for role, model in record.models.items():
        folder = hub.fetch(model, f"{role}.model", weights=weights)
        if role == "generator":
            check_chat_template(folder, model.name)


def check_server(generator: GeneratorSettings) -> None:
    """From the driver's machine, which is where the requests will come from."""
    if generator.backend == "server":
        say(f"Texts will be sent to {generator.url} to be rewritten.")
        open_generator("", generator, 0).complete([Request("Be brief.", "Hello.", 16, 0)])


def _changed_inputs(before: Record, now: Record) -> list[str]:
    differences = [
        f"the files of {role}.model ({model.name}) have changed"
        for role, model in now.models.items()
        if model.revision != before.models[role].revision
    ]
    if now.training_digest != before.training_digest:
        source = before.train_file or "the demo"
        differences.append(f"the training texts are not those that it took from {source}")
    if now.test_digest != before.test_digest:
        source = before.test_file or "the held-out part"
        differences.append(f"the test texts are not those that it took from {source}")
    return differences
