"""The `cpu` preset against the paper's literal schedule, with the same models and texts."""

import json
from pathlib import Path

import tomli_w
import typer

from benchmarks.support.measuring import measured_run, paired, right_answers
from core.react.presets import PRESETS
from core.texts.passages import opening
from core.texts.records import LABEL_NAMES
from core.texts.splits import sample_per_label
from orchestration.react.data import load_examples


def _write_openings(source: Path, path: Path, words: int, per_label: int) -> Path:
    rows = [
        {"text": opening(each.text, words), "label": LABEL_NAMES[each.label]}
        for each in sample_per_label(load_examples(source), per_label, seed=0)
    ]
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def main(data: Path, out: Path, words: int = 80, test_texts: int = 400, seed: int = 66) -> None:
    """DATA holds train.jsonl.gz and test.jsonl.gz. Texts are cut to about WORDS words."""
    out.mkdir(parents=True, exist_ok=True)
    train = _write_openings(data / "train.jsonl.gz", out / "train.jsonl", words, 1000)
    test = _write_openings(data / "test.jsonl.gz", out / "test.jsonl", words, test_texts // 2)
    config = out / "same-models.toml"
    config.write_text(tomli_w.dumps({"generator": {"model": PRESETS["cpu"]["generator"]["model"]}}))
    options = ["--train", train, "--test", test, "--config", config, "--shots", 32, "--seed", seed]
    runs = {name: measured_run(out / name, "--preset", name, *options) for name in ("cpu", "paper")}
    report = {
        **runs,
        "speed_up": runs["paper"]["seconds"] / runs["cpu"]["seconds"],
        "cpu against paper": paired(right_answers(out / "cpu"), right_answers(out / "paper")),
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    typer.run(main)
