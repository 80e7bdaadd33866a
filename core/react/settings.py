"""Every setting of a React run. The defaults are the paper's; presets.py departs from them."""

from typing import Literal, Self

from pydantic import Field, model_validator

from core.models.generators.settings import GeneratorSettings
from core.settings import Precision, Section


class DataSettings(Section):
    held_out_share: float = Field(default=0.2, gt=0, lt=1)
    max_held_out: int = Field(default=1000, ge=2)
    max_held_out_twins: int = Field(default=50, ge=1)


class LearnerSettings(Section):
    model: str = Field(min_length=1)
    learning_rate: float = Field(default=2e-5, gt=0)
    trained_layers: int = Field(default=0, ge=0)
    max_tokens: int = Field(default=512, ge=8)


class TrainingSettings(Section):
    clean_epochs: int = Field(default=3, ge=0)
    adversarial_epochs: int = Field(default=3, ge=0)
    batch_size: int = Field(default=2, ge=1)
    balanced_batches: bool = False
    round_size: int = Field(default=2, ge=1)
    excerpt_words: int = Field(default=0, ge=0)
    weight_decay: float = Field(default=0.03, ge=0)
    schedule: Literal["constant", "linear"] = "constant"
    max_gradient_norm: float = Field(default=0, ge=0)
    boundary: float = Field(default=0, ge=0, lt=1)
    precision: Precision = "fp32"

    @model_validator(mode="after")
    def _trains(self) -> Self:
        if not self.clean_epochs + self.adversarial_epochs:
            raise ValueError("clean_epochs and adversarial_epochs can't both be 0")
        return self


class LossSettings(Section):
    alpha: float = Field(default=0.5, ge=0)
    pbc_weight: float = Field(default=1.2, ge=0)
    same_margin: float = Field(default=0.1, ge=0, le=2)
    different_margin: float = Field(default=0.3, ge=-1, le=1)


class PromptSettings(Section):
    strategy: Literal["anchors", "direct", "examples"] = "anchors"
    pairs: int = Field(default=1, ge=1, le=5)
    anchor_words: int = Field(default=0, ge=0)
    passage_words: int = Field(default=0, ge=0)


class GateSettings(Section):
    attempts: int = Field(default=3, ge=1, le=20)
    max_copied: float = Field(default=0.45, ge=0, le=1)
    max_repeated: float = Field(default=0.2, ge=0, le=1)
    min_shared_topic: float = Field(default=0.3, ge=0, le=1)
    min_length: float = Field(default=0.5, ge=0, le=1)
    max_length: float = Field(default=1.8, ge=1)
    max_refused: float = Field(default=0.5, ge=0, le=1)


class PoolSettings(Section):
    exact: bool = True
    shortlist: int = Field(default=4, ge=1)
    refresh: int = Field(default=4, ge=0)


class ProbeSettings(Section):
    enabled: bool = False
    rewrite_score: float = Field(default=0.25, ge=0, le=1)
    drifts: bool = True


class RecoverySettings(Section):
    """These don't change the weights, so a resumed run may change them."""

    checkpoint_seconds: float = Field(default=120, ge=0)
    keep_checkpoints: int = Field(default=2, ge=2)
    max_restarts: int = Field(default=3, ge=0)
    reply_seconds: float = Field(default=900, gt=0)


class Settings(Section):
    seed: int = Field(default=66, ge=0)
    shots: int = Field(default=0, ge=0)
    data: DataSettings = DataSettings()
    target: LearnerSettings = LearnerSettings(model="FacebookAI/roberta-base")
    surrogate: LearnerSettings = LearnerSettings(model="albert/albert-base-v2")
    training: TrainingSettings = TrainingSettings()
    loss: LossSettings = LossSettings()
    generator: GeneratorSettings = GeneratorSettings()
    prompt: PromptSettings = PromptSettings()
    gate: GateSettings = GateSettings()
    pool: PoolSettings = PoolSettings()
    probe: ProbeSettings = ProbeSettings()
    recovery: RecoverySettings = RecoverySettings()
