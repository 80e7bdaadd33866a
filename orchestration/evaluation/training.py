"""A whole training in one process, so that a grid's run side by side, one to a core or a GPU."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Generic, Literal, Self, TypeVar

from actors.messages import Message, Start
from actors.parties import SERVICES
from actors.service import Service, Setup
from actors.target import TargetService
from core.evaluation.operation import Apply, Operation, key_of
from core.models import hub
from core.models.files import Locate
from core.models.generators.settings import GeneratorSettings
from core.react.atlas import ATLAS_FILE
from core.react.schedule import Schedule
from core.react.settings import Settings
from core.react.target import Target
from core.storage import file_digest
from core.texts.records import Example
from orchestration.react.export import save_detector
from orchestration.react.journal import Journal
from orchestration.react.needs import estimate_needs
from orchestration.react.record import provenance, weighty_settings
from orchestration.react.steps import Steps

R = TypeVar("R")


@dataclass(frozen=True)
class _Answered(Generic[R]):
    reply: R

    def result(self) -> R:
        return self.reply


class InProcess:
    """A party that answers at once."""

    def __init__(self, service: Service) -> None:
        self.service = service
        service.handle(Start(0, None))

    def send(self, message: Message[R]) -> _Answered[R]:
        return _Answered(self.ask(message))

    def ask(self, message: Message[R]) -> R:
        reply: R = self.service.handle(message)
        return reply


def roles_of(settings: Settings) -> list[str]:
    """Those that have a model to load."""
    if not settings.training.adversarial_epochs:
        return ["target"]
    return [*["generator"] * (settings.generator.backend != "server"), "surrogate", "target"]


class Training(Operation):
    """It takes no text. Its one answer is the detector's files, by name."""

    kind: Literal["training"] = "training"
    settings: Settings
    examples: list[Example]

    @classmethod
    def of(
        cls, title: str, settings: Settings, models: dict[str, hub.Model], examples: list[Example]
    ) -> Self:
        revisions = {role: model.revision for role, model in models.items()}
        shots = [(each.text, each.label) for each in examples]
        weighty = weighty_settings(settings)
        if settings.probe.enabled:
            revisions["atlas"] = file_digest(ATLAS_FILE)
        else:
            del weighty["probe"]
        key = key_of("training", weighty, revisions, shots)
        return cls(title=title, key=key, models=models, settings=settings, examples=examples)

    @property
    def total_steps(self) -> int:
        return Schedule(self.examples, self.settings).total_steps

    @property
    def server(self) -> GeneratorSettings | None:
        own = self.settings.generator
        return own if own.url and self.settings.training.adversarial_epochs else None

    def weight_bytes(self, on_gpu: bool, has_bf16: bool) -> int:
        peak = sum(estimate_needs(self.models, self.settings, on_gpu).values())
        return peak if on_gpu else peak * 2 // 3  # placement adds a half, for loading

    def open(self, locate: Locate = str) -> Apply:
        return lambda _: [self._files(locate)]

    def _files(self, locate: Locate) -> dict[str, bytes]:
        folders = {role: hub.fetch(x, f"{role}.model", locate) for role, x in self.models.items()}
        target = self._train(folders, journal := Journal())
        served = self.settings.generator if self.settings.training.adversarial_epochs else None
        with TemporaryDirectory() as folder:
            models = provenance(self.models, served)
            save_detector(target, self.settings, models, self.examples, journal, Path(folder))
            return {path.name: path.read_bytes() for path in Path(folder).iterdir()}

    def _train(self, folders: Mapping[str, str], journal: Journal) -> Target:
        settings, schedule = self.settings, Schedule(self.examples, self.settings)
        if not settings.training.adversarial_epochs:  # the surrogate would never be asked
            target = Target(folders["target"], settings, schedule.total_steps)
            for batch in map(schedule.batch, range(schedule.total_steps)):
                target.fit([each.text for each in batch], [each.label for each in batch])
            return target
        texts, total = [each.text for each in self.examples], schedule.total_steps
        team = {
            role: InProcess(
                service(Setup(settings, folders.get(role, ""), total_steps=total, texts=texts))
            )
            for role, service in SERVICES.items()
        }
        steps = Steps(team, schedule, settings, journal)
        for step in range(total):
            (steps.clean if step < schedule.clean_steps else steps.adversarial)(step)
        service = team["target"].service
        assert isinstance(service, TargetService)
        return service.learner
