"""React's `cpu` preset beside plain RoBERTa, on the same shots: clean and under one attack."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import typer

from benchmarks.measuring import measured_run, paired, right_answers
from core.detection.detector import Detector
from core.evaluation.metrics import classification_metrics
from core.models import hub
from core.react.presets import resolve
from core.react.schedule import Schedule
from core.react.settings import Settings
from core.react.target import Target
from core.texts.records import HUMAN, Example
from orchestration.react_data import load_examples, select


def _cached(path: Path, compute: Callable[[], list[float]]) -> list[float]:
    if not path.exists():
        path.write_text(json.dumps(compute()))
    return list(json.loads(path.read_bytes()))


def _plain_scores(
    shots: list[Example], texts: Sequence[Example], settings: Settings
) -> list[float]:
    """The paper's baseline: all of RoBERTa, fine-tuned for six epochs. It reads whole texts."""
    schedule = Schedule(shots, settings)
    folder = hub.fetch(hub.describe(settings.target.model, "target.model"), "target.model")
    target = Target(folder, settings, schedule.total_steps)
    for step in range(schedule.total_steps):
        batch = schedule.batch(step)
        target.fit([each.text for each in batch], [each.label for each in batch])
    return [float(target.classifier.score([each.text])[0]) for each in texts]


def _react_scores(run: Path, texts: Sequence[Example]) -> list[float]:
    results = Detector.load(run / "detector").detect([each.text for each in texts])
    return [result.score for result in results if result.score is not None]


def main(
    data: Path,
    out: Path,
    attack: str = "dipper",
    shots: int = 32,
    seed: int = 66,
    plain_texts: int = 300,
) -> None:
    """DATA holds train.jsonl.gz, test.jsonl.gz and attack-ATTACK.jsonl.gz.

    Plain RoBERTa is tested on every attacked text, and on PLAIN_TEXTS of the clean ones.
    """
    hub.quieten()
    out.mkdir(parents=True, exist_ok=True)
    train, test = data / "train.jsonl.gz", data / "test.jsonl.gz"
    settings = resolve({"shots": shots, "seed": seed})
    training, testing = select(load_examples(train), load_examples(test), settings)
    clean, attacked = testing.examples, load_examples(data / f"attack-{attack}.jsonl.gz")
    sample = clean[:plain_texts]  # they are in a seeded order
    name = f"{shots}-{seed}"

    run = out / f"react-{name}"
    options = ["--preset", "cpu", "--shots", shots, "--seed", seed]
    react = measured_run(run, "--train", train, "--test", test, *options)
    react_attacked = _cached(
        out / f"react-{name}-{attack}.json", lambda: _react_scores(run, attacked)
    )
    plain = _cached(
        out / f"plain-{name}-{attack}-{plain_texts}.json",
        lambda: _plain_scores(training.examples, sample + attacked, settings),
    )

    labels = [each.label for each in clean]
    right = [
        (score >= 0) == label for score, label in zip(plain[: len(sample)], labels, strict=False)
    ]
    caught = [[score >= 0 for score in each] for each in (react_attacked, plain[len(sample) :])]

    def errors(right: list[bool], caught: list[bool]) -> dict[str, int]:
        wrong = [label for label, is_right in zip(labels, right, strict=False) if not is_right]
        return {
            "humans": labels[: len(right)].count(HUMAN),
            "humans_accused": wrong.count(HUMAN),
            "attacked_missed": caught.count(False),
        }

    report = {
        "attacked_texts": len(attacked),
        "react": react | errors(right_answers(run), caught[0]),
        "plain": classification_metrics(labels[: len(sample)], plain[: len(sample)])
        | errors(right, caught[1]),
        "clean, react against plain": paired(right_answers(run)[: len(sample)], right),
        "attacked, react against plain": paired(*caught),
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    typer.run(main)
