from collections import Counter
from dataclasses import replace

import pytest

from core.errors import HopelessRunError, InputError
from core.react.records import Rewrite
from core.react.settings import Settings
from core.texts.records import HUMAN, MACHINE
from orchestration.react.calibration import choose_humans
from orchestration.react.data import Selection, load_examples, select, warn_of_shortcuts
from orchestration.react.demo import demo_examples
from orchestration.react.twins import Twins
from tests.support import tiny

ROWS = tiny.examples(40)
HUMANS = [row for row in ROWS if row.label == HUMAN]


def test_shots_are_balanced_and_follow_the_seed_not_the_row_order():
    training, test = select(ROWS, None, Settings(shots=8))
    assert Counter(row.label for row in training.examples) == {HUMAN: 4, MACHINE: 4}
    assert not {row.group for row in training.examples} & {row.group for row in test.examples}
    assert select(ROWS[::-1], None, Settings(shots=8)) == (training, test)
    assert select(ROWS, None, Settings(shots=8, seed=1))[0] != training


def test_a_training_text_is_never_tested_on():
    training, test = select(ROWS, ROWS, Settings(shots=8))
    assert set(test.examples) == set(ROWS) - set(training.examples)


def test_repeats_and_contradictions_are_left_out_aloud(tmp_path, capsys):
    extra = [replace(ROWS[0], text=f" {ROWS[0].text}\n"), replace(ROWS[1], label=HUMAN)]
    loaded = load_examples(tiny.write_examples(tmp_path / "a.jsonl", ROWS + extra))
    assert loaded == [ROWS[0], *ROWS[2:]]
    said = capsys.readouterr().err
    assert "1 repeats" in said
    assert "both human and machine" in said


@pytest.mark.parametrize(("label", "word"), [(MACHINE, "longer"), (HUMAN, "shorter")])
def test_a_length_leak_is_named(label, word):
    padded = [replace(row, text=row.text + " more" * (row.label == label)) for row in ROWS]
    assert f"AUROC 1.00; the machine texts are {word}" in warn_of_shortcuts(padded, padded)[0]
    assert warn_of_shortcuts(ROWS, ROWS) == []


def test_lopsided_labels_are_named():
    assert "40 of the 42" in warn_of_shortcuts(ROWS, [*HUMANS, ROWS[1], ROWS[3]])[0]


def test_a_refused_twin_is_replaced_and_twins_are_written_once(tmp_path):
    training, _ = select(HUMANS, None, Settings(shots=8))
    unlucky = training.examples[1].text

    def write(texts, seed):
        return [Rewrite(None if text == unlucky else text.upper()) for text in texts]

    pairs = Twins(tmp_path / "twins.json", Settings()).complete(training, "Twins", write)
    assert [row.label for row in pairs] == [HUMAN, MACHINE] * 4
    assert [row.group for row in pairs[::2]] == [row.group for row in pairs[1::2]]
    assert unlucky not in [row.text for row in pairs]
    assert Twins(tmp_path / "twins.json", Settings()).complete(training, "Twins", None) == pairs


def test_twins_that_mostly_fail_stop_the_run(tmp_path):
    twins = Twins(tmp_path / "twins.json", Settings())
    with pytest.raises(HopelessRunError, match=r"twins \(empty"):
        twins.complete(
            Selection(HUMANS, 20), "Twins", lambda t, _: [Rewrite(None, ("empty",))] * len(t)
        )


def test_the_demo_has_enough_prose():
    examples = demo_examples()
    assert len({row.text for row in examples}) == len(examples) > 80
    assert len({row.group for row in examples}) > 15


def test_a_run_calibrates_on_spare_human_texts_or_on_a_file_but_never_on_its_own(tmp_path):
    people = [replace(each, group=str(n // 2)) for n, each in enumerate(demo_examples()[:100])]
    training, test = Selection(people[:5]), Selection(people[10:20])
    spare = choose_humans(people, training, test, None)
    assert 70 < len(spare) == len({*spare} & {each.text for each in people[6:10] + people[20:]})
    assert choose_humans(people[:25], training, test, None) == []

    file = tiny.write_examples(tmp_path / "human.jsonl", people[3:8])
    assert choose_humans(people, training, test, file) == [each.text for each in people[5:8]]
    with pytest.raises(InputError, match="no human text that can count"):
        choose_humans(people, Selection(people), test, file)
