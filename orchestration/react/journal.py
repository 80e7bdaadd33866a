"""The record of a run's steps and rewrites, which is saved with every checkpoint."""

from pydantic import BaseModel


class StepRow(BaseModel):
    step: int
    epoch: int
    phase: str  # clean or adversarial
    target_loss: float
    pbc_loss: float | None = None
    surrogate_loss: float | None
    rewrites: int = 0
    fooled: int = 0  # rewrites that the target called human
    seconds: float


class RewriteRow(BaseModel):
    id: str
    label: str
    source: str
    rewrite: str | None  # None if the gate refused it
    refusals: list[str]
    human_anchors: list[str]
    machine_anchors: list[str]
    target_label: str | None = None


class Journal(BaseModel):
    training_digest: str = ""  # twins included
    steps: list[StepRow] = []
    # By step. A round's are written ahead, so a run can stop between any two steps.
    rewrites: dict[int, list[RewriteRow]] = {}

    def rewrite_rows(self) -> list[RewriteRow]:
        return [row for rows in self.rewrites.values() for row in rows]
