"""The shipped detector, with its real models."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

from core.detection.built_in import BUILT_IN_FOLDER
from mithridate import Detector
from orchestration.react.demo import demo_examples
from tests.support.passages import CHATTY, FAMOUS, NOT_PROSE
from tests.support.runs import free_port

PEOPLE = [each.text for each in demo_examples()]  # from Python's reference
HUMAN = " ".join(PEOPLE[:2])


@pytest.fixture(scope="module")
def detector():
    return Detector.load()


def marked(text, result):
    return " ".join(text[x.start : x.end] for x in result.spans if x.verdict == "machine")


def test_it_is_small_and_only_numbers():
    assert sum(each.stat().st_size for each in BUILT_IN_FOLDER.iterdir()) < 1_000_000
    assert all(word.isalnum() for word in (BUILT_IN_FOLDER / "trained-on.txt").read_text().split())


def test_verdicts_and_disguise(detector):
    plain = CHATTY[:420]
    disguised = textwrap.fill(plain, 30).replace("e", "\u0435\u200b").replace("\n", " \r\n")
    human, machine, hidden = detector.detect([HUMAN, plain, disguised])
    assert (human.verdict, machine.verdict, hidden.verdict) == ("human", "machine", "machine")
    assert machine.p_value <= 0.01 < human.p_value
    assert (hidden.score, len(hidden.spans)) == (machine.score, len(machine.spans))
    assert f"hidden characters, ignored: {plain.count('e')}" in hidden.notes
    assert {each.verdict for each in human.spans} == {"human"}


def test_the_last_page_is_found_and_a_quotation_is_not_marked(detector):
    first, rest = CHATTY.split(" Moreover")
    text = " ".join(PEOPLE[:7]) + f"\n\n{first} One said:\n\n> {PEOPLE[9]}\n\nMoreover{rest}"
    [result] = detector.detect([text])
    assert (result.verdict, "judged in 2 sections" in result.notes[0]) == ("machine", True)
    found = marked(text, result)
    assert "crucial role" in found and "First and foremost" in found
    assert PEOPLE[9] not in found and len(found) < 1.4 * len(CHATTY)


def test_what_it_does_not_decide(detector, root):
    texts = {
        "too short": CHATTY[:80],
        "not English": " ".join(NOT_PROSE["not English"][:1] * 2),
        "not prose": NOT_PROSE["not prose"][0],
        "mostly quotation": f"It says:\n\n> {CHATTY[:200]}",
    }
    for reason, result in zip(texts, detector.detect(list(texts.values())), strict=True):
        assert (result.verdict, result.notes[0][: len(reason)]) == ("undecided", reason)
    famous = [*FAMOUS.values(), (root / "LICENSE").read_text()]
    assert "machine" not in {each.verdict for each in detector.detect(famous)}


def test_the_command_agrees_and_needs_neither_ray_nor_a_network(detector, tmp_path):
    (tmp_path / "essay.txt").write_text(CHATTY[:420])
    words = ["-X", "importtime", "-m", "mithridate", "detect", "essay.txt", "--format", "jsonl"]
    nowhere = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    done = subprocess.run(
        [sys.executable, *words],
        cwd=tmp_path,
        env=os.environ | nowhere,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-500:]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"torch", "ray", "faiss"} == {"torch"}
    there, [here] = json.loads(done.stdout), detector.detect([CHATTY[:420]])
    assert (there["verdict"], there["score"]) == (here.verdict, pytest.approx(here.score, abs=0.01))
    assert "Flagged 1 of 1 as machine" in done.stderr and "would flag up to 0.01," in done.stderr
