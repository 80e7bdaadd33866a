"""Settings of the attacks, and of making D3M's data. The defaults are the papers'."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from core.models.generators.settings import GeneratorSettings
from core.react.presets import PRESETS as REACT_PRESETS
from core.react.settings import GateSettings, PromptSettings
from core.settings import Overrides, Precision, Section, merge

Diversity = Literal[0, 20, 40, 60, 80, 100]


class MaskFillSettings(Section):
    model: str = Field(default="google-t5/t5-large", min_length=1)
    rate: float = Field(default=0.15, ge=0.02, le=0.6)
    top_k: int = Field(default=0, ge=0)


class ParaphraseSettings(Section):
    model: str = "kalpeshk2011/dipper-paraphraser-xxl"  # empty asks the generator
    tokenizer: str = "google-t5/t5-small"  # DIPPER comes without T5's
    lexical_diversity: Diversity = 60
    order_diversity: Diversity = 0
    top_p: float = Field(default=0.75, gt=0, le=1)


class TranslationSettings(Section):
    model: str = Field(default="Helsinki-NLP/opus-mt-en-de", min_length=1)
    prompt: str = ""
    back_model: str = Field(default="Helsinki-NLP/opus-mt-de-en", min_length=1)
    back_prompt: str = ""


class SourceSettings(Section):
    prompt_tokens: int = Field(default=30, ge=1)
    new_tokens: int = Field(default=170, ge=1)
    min_words: int = Field(default=55, ge=1)
    temperature: float = Field(default=1.0, gt=0)
    top_k: int = Field(default=50, ge=0)  # what the paper's release of transformers does unasked
    top_p: float = Field(default=1.0, gt=0, le=1)


class Settings(Section):
    seed: int = Field(default=0, ge=0)
    precision: Precision = "fp32"
    mask_fill: MaskFillSettings = MaskFillSettings()
    paraphrase: ParaphraseSettings = ParaphraseSettings()
    translation: TranslationSettings = TranslationSettings()
    generator: GeneratorSettings = GeneratorSettings()
    prompt: PromptSettings = PromptSettings(strategy="examples", pairs=3)
    gate: GateSettings = GateSettings()
    source: SourceSettings = SourceSettings()


def _rewriting(preset: str) -> Overrides:
    return {name: REACT_PRESETS[preset][name] for name in ("generator", "prompt", "gate")}


_SMALL: Overrides = {"precision": "auto", "paraphrase": {"model": ""}}
_CPU: Overrides = {
    "mask_fill": {"model": "google-t5/t5-small", "top_k": 50},
    # The original T5 translates only out of English.
    "translation": {
        "model": "google-t5/t5-small",
        "prompt": "translate English to German: ",
        "back_model": "google/flan-t5-base",
        "back_prompt": "translate German to English: ",
    },
}
PRESETS: Mapping[str, Overrides] = {
    "paper": {},
    "cpu": merge(_SMALL, {**_CPU, **_rewriting("cpu")}),
    "gpu": merge(_SMALL, _rewriting("gpu")),
}
