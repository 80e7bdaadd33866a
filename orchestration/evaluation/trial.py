"""The order of one detector's test. It asks for work, and whoever runs it gets that done."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from core.errors import MithridateError
from core.evaluation.operation import Operation
from core.evaluation.regression import Regression
from core.evaluation.rows import Case, Outcome, Row
from core.texts.records import HUMAN, LABEL_NAMES, MACHINE
from core.texts.splits import first_per_label
from orchestration.evaluation.bench import Bench
from orchestration.evaluation.inputs import AttackFile


@dataclass(frozen=True)
class Need:
    operation: Operation
    texts: list[str]


R = TypeVar("R")
Asking = Generator[list[Need], list[list[Any]], R]  # is sent each need's answers


def _need(operation: Operation, cases: Sequence[Case]) -> Need:
    texts = [each.text for each in cases]
    return Need(operation.on(texts), texts)


def clean_cases(bench: Bench) -> Asking[list[Case]]:
    if not bench.source:
        return bench.cases
    [pairs] = yield [_need(bench.source, bench.cases)]
    names = (LABEL_NAMES[HUMAN], bench.source.models["source"].name)
    cases = [
        Case(f"{human.id}-{LABEL_NAMES[label]}", pair[label], label, human.group, columns)
        for human, pair in zip(bench.cases, pairs, strict=True)
        if pair
        for label in (HUMAN, MACHINE)
        for columns in [human.columns | {"generator": names[label]}]
    ]
    if not cases:
        raise MithridateError(f"Every text from {names[MACHINE]} is under source.min_words.")
    return cases


def trial(
    bench: Bench, scorer: Operation, shots: Sequence[Case] = (), statistic: str = ""
) -> Asking[Outcome]:
    """With a `statistic`, the score is that one of the parts of the scorer's answer."""
    clean = yield from clean_cases(bench)
    targets = first_per_label(clean, bench.attacked_texts or len(clean))
    targets = [each for each in targets if bench.attack_humans or each.label == MACHINE]
    live = [each for each in bench.attacks if not isinstance(each, AttackFile)]
    *rewritten, answers = yield [*(_need(each, targets) for each in live), _need(scorer, clean)]
    outcome = Outcome(_rows(clean, answers, statistic), {}, {})
    unscored = [row for row in outcome.clean if row.score is None]
    if 2 * len(unscored) > len(clean):
        raise MithridateError(
            f"Most test texts can't be scored ({len(unscored):,} of {len(clean):,}). "
            f"The last: {unscored[-1].note}."
        )

    attacked, texts = {}, iter(rewritten)
    for attack in bench.attacks:
        if isinstance(attack, AttackFile):
            attacked[attack.title] = attack.cases
        else:
            attacked[attack.title] = [
                replace(case, text=text, twin=case.id)
                for case, text in zip(targets, next(texts), strict=True)
                if text and text != case.text
            ]
            outcome.unchanged[attack.title] = len(targets) - len(attacked[attack.title])
    shots = () if outcome.decides else shots
    *scored, answers = yield [_need(scorer, cases) for cases in (*attacked.values(), shots)]
    for (name, cases), own in zip(attacked.items(), scored, strict=True):
        outcome.attacked[name] = _rows(cases, own, statistic)
    if not shots:
        return outcome

    regression = Regression.fit(_rows(shots, answers, statistic))
    return Outcome(
        list(map(regression.apply, outcome.clean)),
        {name: list(map(regression.apply, rows)) for name, rows in outcome.attacked.items()},
        outcome.unchanged,
        vars(regression) | {"texts": len(shots)},
    )


def _rows(cases: Sequence[Case], answers: Sequence[dict[str, Any]], statistic: str) -> list[Row]:
    return [
        Row(
            case,
            answer["parts"][statistic] if statistic and "parts" in answer else answer["score"],
            answer.get("probability"),
            answer.get("verdict"),
            answer.get("note", ""),
        )
        for case, answer in zip(cases, answers, strict=True)
    ]
