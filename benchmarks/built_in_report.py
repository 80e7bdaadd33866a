"""The built-in detector on texts that it never saw: python -m benchmarks.built_in_report DATA."""

import random
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.support.built_in_data import opening_of, split_samples
from benchmarks.support.built_in_unseen import UNSEEN, labelled, mixed, pairs, spliced
from benchmarks.support.readings import KeptReader
from benchmarks.support.spans import span_figures
from core.detection.built_in import BuiltIn, Weighing
from core.detection.calibration import DEFAULT_RATE
from core.detection.loading import load_saved, rule_for
from core.detection.results import Result, Scored, Section
from core.detection.settings import SINGLE_PASS
from core.texts.preparing import prepare

Judged = tuple[list[Result], list[Result]]  # human, and machine
_SHORT = (20, 40, 60)
_TRIALS = 1000


class Report:
    def __init__(self) -> None:
        saved = load_saved(None)
        assert isinstance(saved.bare, BuiltIn)
        self._method = Weighing(KeptReader(), saved.bare.head)
        self._rule = rule_for(saved, DEFAULT_RATE, None)

    def judge(self, text: str) -> Result:
        return self._rule.judge("", self._method.score(text))

    def short(self, texts: Sequence[str]) -> dict[int, list[Result]]:
        found: dict[int, list[Result]] = {count: [] for count in _SHORT}
        for text in texts:
            if max(_SHORT) <= len(words := prepare(text).normalised.split()) < 320:
                self.judge(text)  # whose reading has those of its openings
                for count in _SHORT:
                    found[count].append(self.judge(" ".join(words[:count])))
        return found

    def long(self, humans: list[Result], machines: list[Result], count: int) -> str:
        """Documents of that many sections, each with the score of a real text of that length."""
        draw, people, pages = random.Random(0), _sections(humans), _sections(machines)

        def flagged(last: list[Section]) -> float:
            verdicts = []
            for _ in range(_TRIALS):
                sections = (*draw.sample(people, count - 1), draw.choice(last))
                scored = replace(Scored(0, sum(x.words for x in sections)), sections=sections)
                verdicts.append(self._rule.judge("", scored).verdict == "machine")
            return float(np.mean(verdicts))

        return f"{count} sections: human {flagged(people):.1%}; machine last {flagged(pages):.1%}"


def _sections(results: list[Result]) -> list[Section]:
    fitting = (each for each in results if 160 <= each.words < 320 and each.p_value)
    return [Section(each.words, each.score or 0, "", ()) for each in fitting]


def _auroc(judged: Judged, name: str | None = None) -> float:
    scores = [each.parts[name] if name else each.score for part in judged for each in part]
    return float(roc_auc_score([0] * len(judged[0]) + [1] * len(judged[1]), scores))


def _line(name: str, judged: Judged) -> str:
    def count(results: list[Result], verdict: str) -> str:
        number = sum(each.verdict == verdict for each in results)
        return f"{number}/{len(results)} ({number / len(results):.1%})"

    humans, machines = judged
    return (
        f"{name}: AUROC {_auroc(judged):.3f}; human flagged {count(humans, 'machine')}, undecided "
        f"{count(humans, 'undecided')}; machine caught {count(machines, 'machine')}, undecided "
        f"{count(machines, 'undecided')}"
    )


def main(data: Path) -> None:
    report = Report()
    seen = {opening_of(x.whole) for part in split_samples(data) for x in part if x.kind == "human"}
    texts = {name: labelled(data, name, seen) for name in (*UNSEEN, "outfox")}
    judged: dict[str, Judged] = {}
    for name, (humans, machines) in texts.items():
        judged[name] = (list(map(report.judge, humans)), list(map(report.judge, machines)))
        print(_line(name, judged[name]), flush=True)
    for method in (None, *SINGLE_PASS):
        own = [_auroc(judged[name], method) for name in UNSEEN]
        print(f"{method or 'built-in'}: {np.round(own, 3)}, mean AUROC {np.mean(own):.3f}")

    people, models = (
        report.short([text for name in UNSEEN[:3] for text in texts[name][side]]) for side in (0, 1)
    )
    for count in _SHORT:
        print(_line(f"first {count} words", (people[count], models[count])))

    everyone = [each for part, _ in judged.values() for each in part]
    for name, is_long in (("under 320 words", False), ("longer", True)):
        group = [each.verdict == "machine" for each in everyone if (each.words >= 320) == is_long]
        print(f"Human texts, {name}: {sum(group)}/{len(group)} flagged")
    for count in (1, 10, 100):
        print(report.long(everyone, [x for name in UNSEEN for x in judged[name][1]], count))

    both = mixed(data, count=120, humans=100)
    results = [report.judge(each.text) for each in both]
    print(f"mixed: {span_figures(both, results)}")
    chat = [at for at, each in enumerate(both) if each.source in ("chatgpt", "gpt3re")]
    print(f"its chat models: {span_figures([both[x] for x in chat], [results[x] for x in chat])}")
    whole = [result for text, result in zip(both, results, strict=True) if not text.machine]
    marked = sum(any(span.verdict == "machine" for span in each.spans) for each in whole)
    print(f"its all-human texts with a machine span: {marked}/{len(whole)}")
    sources = pairs(data, "detectrl/test", 80)
    for place, chosen in (("first", sources[:40]), ("middle", sources[40:])):
        made = spliced(chosen, place)
        print(f"machine {place}: {span_figures(made, [report.judge(x.text) for x in made])}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
