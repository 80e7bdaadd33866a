"""The order of a React step. The numbers are the lines of Algorithm 1 in the paper."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from actors import messages
from core.arrays import Floats
from core.react.gate import check_refusals
from core.react.records import Anchors
from core.react.schedule import Schedule
from core.react.settings import Settings
from core.seeds import derive_seed
from core.texts.records import HUMAN, LABEL_NAMES, Example
from orchestration.react.journal import Journal, RewriteRow, StepRow

_RATED_AT_ONCE = 32  # so that a large pool doesn't look like a hung surrogate
R = TypeVar("R", covariant=True)


class Reply(Protocol[R]):
    def result(self) -> R: ...


class Party(Protocol):
    """A party, in an actor or in this process."""

    def send(self, message: messages.Message[R]) -> Reply[R]: ...

    def ask(self, message: messages.Message[R]) -> R: ...


class Parties(Protocol):
    def __getitem__(self, role: str, /) -> Party: ...


class Steps:
    """Nothing waits for the target's update but its own next message.

    So it overlaps with the surrogate's update, and with the next round's anchors and rewrites.
    """

    def __init__(self, team: Parties, schedule: Schedule, settings: Settings, journal: Journal):
        self._generator, self._surrogate = team["generator"], team["surrogate"]
        self._target, self._pool = team["target"], team["pool"]
        self._schedule, self._settings, self._journal = schedule, settings, journal
        self._unsettled: Callable[[], StepRow] | None = None
        self._clock = time.monotonic()

    def clean(self, step: int) -> None:
        texts, labels = _columns(self._schedule.batch(step))
        fitting = self._target.send(messages.Fit(step, texts, labels))
        surrogate_loss = self._surrogate.ask(messages.Fit(step, texts, labels))
        self._log(step, lambda: (fitting.result(), None), surrogate_loss, [])

    def adversarial(self, step: int) -> None:
        # A: rewrite this round's texts, and ask the target once about each.
        if steps := self._schedule.round_at(step):
            anchors = self._anchors(step)  # 5, 6
            self._rewrite(steps, anchors)  # 7, 8
        texts, labels = _columns(self._schedule.batch(step))
        rewrites = [row.rewrite for row in self._journal.rewrites[step]]
        passed = [rewrite for rewrite in rewrites if rewrite]
        verdicts = self._target.ask(messages.Label(step, passed))  # 9
        # B: the surrogate learns the target's labels.
        imitating = self._surrogate.send(messages.Imitate(step, passed, verdicts))  # 10, 11
        # C: the target learns that every rewrite is machine text.
        hardening = self._target.send(messages.Harden(step, texts, labels, rewrites))  # 12 to 16
        # D: the rewrites join the pool.
        surrogate_loss, features = imitating.result()
        self._pool.ask(messages.AddRewrites(step, passed, features))  # 17
        self._log(step, hardening.result, surrogate_loss, verdicts)

    def settle(self) -> None:
        """Wait for the target's last update, and complete the journal."""
        if self._unsettled:
            self._journal.steps.append(self._unsettled())
            self._unsettled = None

    def _anchors(self, step: int) -> list[Anchors]:
        if self._settings.prompt.strategy == "direct":
            return []
        if self._settings.prompt.strategy == "examples":
            return self._schedule.random_pairs(step)
        direction = self._surrogate.ask(messages.Direction(step))
        candidates = self._pool.ask(messages.Shortlist(step, direction))
        margins, features = rate(self._surrogate, step, list(candidates.values()))
        return [self._pool.ask(messages.ChooseAnchors(step, list(candidates), margins, features))]

    def _rewrite(self, steps: range, anchors: list[Anchors]) -> None:
        sources = [(step, example) for step in steps for example in self._schedule.batch(step)]
        texts = [example.text for _, example in sources]
        seed = derive_seed(self._settings.seed, "rewrite", steps[0])
        rewrites = self._generator.ask(messages.RewriteTexts(steps[0], texts, anchors, seed))
        for (step, example), rewrite in zip(sources, rewrites, strict=True):
            row = RewriteRow(
                id=example.id,
                label=LABEL_NAMES[example.label],
                source=example.text,
                rewrite=rewrite.text,
                refusals=list(rewrite.refusals),
                human_anchors=[pair.human for pair in anchors],
                machine_anchors=[pair.machine for pair in anchors],
            )
            self._journal.rewrites.setdefault(step, []).append(row)

        rows = self._journal.rewrite_rows()
        planned = len(self._schedule.examples) * self._settings.training.adversarial_epochs
        reasons = Counter(reason for row in rows for reason in row.refusals)
        refused = sum(row.rewrite is None for row in rows)
        limit = self._settings.gate.max_refused
        check_refusals(refused, len(rows), planned, reasons, limit, "rewrites")

    def _log(
        self,
        step: int,
        target_losses: Callable[[], tuple[float, float | None]],
        surrogate_loss: float | None,
        verdicts: list[int],
    ) -> None:
        self.settle()
        passed = [row for row in self._journal.rewrites.get(step, []) if row.rewrite]
        for rewrite, verdict in zip(passed, verdicts, strict=True):
            rewrite.target_label = LABEL_NAMES[verdict]
        seconds, self._clock = time.monotonic() - self._clock, time.monotonic()

        def row() -> StepRow:
            target_loss, pbc_loss = target_losses()
            return StepRow(
                step=step,
                epoch=step // self._schedule.steps_per_epoch,
                phase="clean" if step < self._schedule.clean_steps else "adversarial",
                target_loss=target_loss,
                pbc_loss=pbc_loss,
                surrogate_loss=surrogate_loss,
                rewrites=len(verdicts),
                fooled=verdicts.count(HUMAN),
                seconds=seconds,
            )

        self._unsettled = row


def rate(surrogate: Party, step: int, texts: list[str]) -> tuple[Floats, Floats]:
    """The surrogate's margins and features."""
    ratings = [
        surrogate.ask(messages.Rate(step, texts[start : start + _RATED_AT_ONCE]))
        for start in range(0, len(texts), _RATED_AT_ONCE)
    ]
    margins, features = zip(*ratings, strict=True)
    return np.concatenate(margins), np.concatenate(features)


def _columns(batch: list[Example]) -> tuple[list[str], list[int]]:
    return [example.text for example in batch], [example.label for example in batch]
