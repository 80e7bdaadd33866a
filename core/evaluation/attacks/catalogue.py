"""Each attack by its name, settled down to its models' revisions."""

import math
import random
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, Literal, Self

from core.errors import InputError
from core.evaluation.attacks import rewriting
from core.evaluation.attacks.cheap import CHEAP, Dice, sentences_of
from core.evaluation.operation import Apply, Operation, key_of
from core.evaluation.settings import Settings
from core.models import hub
from core.models.files import Locate
from core.models.filler import Filler
from core.models.generators.backends import open_generator
from core.models.generators.chat_template import check_chat_template
from core.models.generators.settings import PRIVATE, GeneratorSettings
from core.models.seq2seq import Seq2Seq
from core.react.records import Anchors
from core.react.schedule import draw_pairs
from core.seeds import derive_seed
from core.texts.normalise import normalise
from core.texts.records import HUMAN, Example
from core.texts.splits import sample_per_label

PAPERS_FOUR = ("mask-fill", "paraphrase", "back-translation", "humanise")
ATTACKS = (*PAPERS_FOUR, *CHEAP)
_MOST_SPACES = 1000
_DONORS = 50  # human texts whose sentences may be inserted
_SENTENCE_WORDS = range(5, 41)
_GENERATING = ("generator", "prompt", "gate")


def spelled(name: str) -> str:
    return name.strip().lower().replace("_", "-").replace("humanize", "humanise")


def is_attack(name: str) -> bool:
    return spelled(name).partition("@")[0] in ATTACKS


def headline_attacks(names: Collection[str]) -> list[str]:
    """Those that are the paper's. A file of DIPPER's paraphrases is its paraphrase."""
    found = [name for name in PAPERS_FOUR if name in names]
    return found + ["dipper"] * ("dipper" in names and "paraphrase" not in names)


def _sections(name: str, settings: Settings) -> tuple[str, ...]:
    if name == "humanise" or (name == "paraphrase" and not settings.paraphrase.model):
        return _GENERATING
    own = {"mask-fill": "mask_fill", "paraphrase": "paraphrase", "back-translation": "translation"}
    return (own[name],) if name in own else ()


def models_of(name: str, settings: Settings) -> dict[str, str]:
    """By the setting that names each."""
    sections = _sections(spelled(name), settings)
    if sections == _GENERATING:
        return {} if settings.generator.url else {"generator.model": settings.generator.model}
    return {
        f"{section}.{key}": model
        for section in sections
        for key, model in getattr(settings, section)
        if key in ("model", "back_model", "tokenizer") and model
    }


def _strength(name: str, given: str) -> float:
    if name not in CHEAP:
        raise InputError(f"{name} takes no @{given}. Its settings go in a TOML file.")
    try:
        strength = float(given)
    except ValueError:
        strength = math.nan
    if name == "space-infiltration":
        if not (1 <= strength <= _MOST_SPACES and strength.is_integer()):
            raise InputError(f"After {name}@ comes a number of spaces, up to {_MOST_SPACES:,}.")
    elif not 0 < strength <= 1:
        raise InputError(f"After {name}@ comes a share, above 0 and up to 1, such as 0.2.")
    return strength


class Attack(Operation):
    """Its answer is the attacked text, or None. Its title is its name, with any strength."""

    kind: Literal["attack"] = "attack"
    settings: Settings
    strength: float = 0
    pairs: list[Anchors] = []
    human_sentences: list[str] = []

    @classmethod
    def of(
        cls,
        title: str,
        settings: Settings,
        examples: Sequence[Example],
        describe: hub.Describe = hub.describe,
    ) -> Self:
        """`examples` are those that the attacker has: for pairs to show, or sentences to insert."""
        title = spelled(title)
        name, has_strength, given = title.partition("@")
        strength = _strength(name, given) if has_strength else CHEAP.get(name, (None, 0))[1]
        if _sections(name, settings) == _GENERATING and settings.generator.backend == "vllm":
            raise InputError('An attack can\'t run vLLM itself. Serve it, and set "generator.url".')
        pairs = _pairs(examples, settings) if name == "humanise" else []
        sentences = _human_sentences(examples, settings) if name == "inserted-sentences" else []
        models = {
            setting: describe(model, setting, None)
            for setting, model in models_of(name, settings).items()
        }
        used = settings.model_dump(include={"seed", "precision", *_sections(name, settings)})
        revisions = [model.revision for model in models.values()]
        key = key_of(name, float(strength), used, revisions, list(map(vars, pairs)), sentences)
        return cls(
            title=title,
            key=key,
            models=models,
            precision=settings.precision,
            settings=settings,
            strength=strength,
            pairs=pairs,
            human_sentences=sentences,
        )

    @property
    def server(self) -> GeneratorSettings | None:
        own = self.settings.generator
        asks = own.url and _sections(self.title, self.settings) == _GENERATING
        return own.model_copy(update={"backend": "server"}) if asks else None

    @property
    def samples_in_batches(self) -> bool:
        return self.title in PAPERS_FOUR and self.title != "mask-fill"

    def provenance(self) -> dict[str, Any]:
        used = self.settings.model_dump(
            include={"seed", *_sections(self.title, self.settings)},
            exclude={"generator": PRIVATE},
        )
        strength = {"strength": self.strength} if self.strength else {}
        return super().provenance() | {"settings": used | strength}

    def open(self, locate: Locate = str) -> Apply:
        if (name := self.title.partition("@")[0]) in CHEAP:
            return lambda texts: [self._cheaply(name, text) for text in texts]
        attack = self._rewriter(locate)
        return lambda texts: _if_changed(attack, list(map(normalise, texts)))

    def _cheaply(self, name: str, text: str) -> str:
        draws = random.Random(derive_seed(self.settings.seed, name, text))
        return CHEAP[name][0](text, Dice(draws, self.strength, self.human_sentences))

    def _rewriter(self, locate: Locate) -> Callable[[Sequence[str]], rewriting.Attacked]:
        settings, precision = self.settings, self.precision
        folders = [
            hub.fetch(model, setting, locate, not setting.endswith("tokenizer"), frozen=True)
            for setting, model in self.models.items()
        ]
        if self.title == "mask-fill":
            filler = Filler(folders[0], settings.mask_fill.top_k, 1.0, precision)
            return partial(rewriting.mask_fill, filler, settings)
        if self.title == "back-translation":
            out, back = (Seq2Seq(folder, precision) for folder in folders)
            return partial(rewriting.back_translate, out, back, settings)
        if _sections(self.title, settings) != _GENERATING:
            return partial(rewriting.dipper, Seq2Seq(folders[0], precision, *folders[1:]), settings)
        own = self.server or settings.generator.model_copy(update={"backend": "transformers"})
        if folders:
            check_chat_template(folders[0], own.model)
        generator = open_generator("".join(folders), own, 0)
        return partial(rewriting.reword, generator, self.pairs, settings)


def _if_changed(
    attack: Callable[[Sequence[str]], rewriting.Attacked], texts: list[str]
) -> rewriting.Attacked:
    """Or a text that was only normalised would pass for an attacked one."""
    return [None if new == old else new for old, new in zip(texts, attack(texts), strict=True)]


def _pairs(examples: Sequence[Example], settings: Settings) -> list[Anchors]:
    wanted = settings.prompt.pairs
    pairs = draw_pairs(examples, wanted, settings.seed)
    if len(pairs) < wanted:
        raise InputError(
            f"humanise shows its model {wanted} human and {wanted} machine texts, and there are "
            "fewer. Give a training file that has them."
        )
    return pairs


def _human_sentences(examples: Sequence[Example], settings: Settings) -> list[str]:
    donors = sample_per_label(examples, _DONORS, settings.seed)
    found = (sentences_of(each.text)[:20] for each in donors if each.label == HUMAN)
    return [each for own in found for each in own if len(each.split()) in _SENTENCE_WORDS]
