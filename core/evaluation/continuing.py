"""D3M's data: a model's continuation of each human text's opening, and both cut to one length."""

from typing import Any, ClassVar, Literal, Self

from core.evaluation.operation import Apply, Operation, key_of
from core.evaluation.settings import Settings, SourceSettings
from core.models import hub
from core.models.continuer import Continuer
from core.models.files import Locate
from core.seeds import derive_seed
from core.texts.normalise import normalise


class Continuation(Operation):
    """Its answer is [human text, machine text], or None if either would be too short."""

    kind: Literal["continuation"] = "continuation"
    settings: SourceSettings
    seed: int
    batch: ClassVar[int] = 32

    @classmethod
    def of(cls, model: hub.Model, settings: Settings) -> Self:
        used = settings.model_dump(include={"seed", "precision", "source"})
        return cls(
            title=f"continuing with {model.name}",
            key=key_of("continuation", model.revision, used),
            models={"source": model},
            precision=settings.precision,
            settings=settings.source,
            seed=settings.seed,
        )

    @property
    def samples_in_batches(self) -> bool:
        return True

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {"settings": {"seed": self.seed} | self.settings.model_dump()}

    def open(self, locate: Locate = str) -> Apply:
        folder = hub.fetch(self.models["source"], "sources", locate, frozen=True)
        continuer, own = Continuer(folder, self.precision), self.settings
        sampling = own.model_dump(include={"temperature", "top_k", "top_p"})

        def pairs(texts: list[str]) -> list[list[str] | None]:
            texts, seed = list(map(normalise, texts)), derive_seed(self.seed, *texts)
            written = continuer.go_on(texts, own.prompt_tokens, own.new_tokens, seed, **sampling)
            return [self._pair(*each) for each in zip(texts, written, strict=True)]

        return pairs

    def _pair(self, human: str, machine: str | None) -> list[str] | None:
        """On one line and of one length, so that neither layout nor length tells them apart."""
        sides = [human.split(), normalise(machine or "").split()]
        words = min(map(len, sides))
        return (
            [" ".join(each[:words]) for each in sides] if words >= self.settings.min_words else None
        )
