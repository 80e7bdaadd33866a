from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.texts.normalise import normalise
from core.texts.passages import opening, split_passages
from core.texts.records import Example
from core.texts.splits import hold_out


@pytest.mark.parametrize(
    "text",
    [
        ' It\'s a\r\n\r\n"fine"\tcafé.\n',
        "It\u2019s a\u00a0 \u201cfine\u201d cafe\u0301.",
        '\ufeffIt\'s a "\ufb01\u200bne"\\n\\nca\u00adfé.\ud800',
        'It\'s\u2028a\x0c"fine"\x85café.\x00',
    ],
)
def test_layout_is_removed(text):
    assert normalise(text) == 'It\'s a "fine" café.'


@given(st.text())
def test_normalising_twice_changes_nothing(text):
    once = normalise(text)
    assert normalise(once) == once == " ".join(once.split())


@given(
    st.lists(st.sampled_from(["a", "b", "c", "end.", 'why?"']), min_size=1, max_size=300),
    st.integers(1, 50),
)
def test_passages_hold_every_word_and_none_is_huge(words, size):
    passages = split_passages(" ".join(words), size)
    assert " ".join(passages).split() == words
    assert all(0 < len(passage.split()) <= 2.2 * size + 1 for passage in passages)


def test_cuts_prefer_sentence_ends():
    text = "a b c d e f. g h i j."
    assert split_passages(text, 5) == ["a b c d e f.", "g h i j."]
    assert opening(text, 5) == "a b c d e f."
    assert opening(text, 2) == "a b"


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 12)), max_size=60), st.integers(0, 9))
def test_holding_out_keeps_groups_whole_and_enough_to_train_on(rows, seed):
    examples = [Example(str(n), str(n), label, str(group)) for n, (label, group) in enumerate(rows)]
    training, held = hold_out(examples, 0.2, 2, seed)
    assert Counter(training + held) == Counter(examples)
    assert not {each.group for each in training} & {each.group for each in held}
    assert all(sum(row.label == each.label for row in training) >= 2 for each in held)
