from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.d3m.masking import Edit, Passage, apply_edits, even_mask, random_mask, span_count
from core.d3m.weak_points import infiltrate, weakest
from core.detection.settings import PerturbationSettings
from core.texts.normalise import normalise, word_places
from core.texts.passages import sentence_bounds

PAPER = PerturbationSettings()


@pytest.mark.parametrize(("words", "spans"), [(3, 1), (13, 1), (26, 1), (40, 3), (2000, 150)])
def test_the_number_of_spans_is_the_paper_s_but_at_least_one(words, spans):
    assert span_count(words, PAPER) == spans


@given(st.integers(6, 700), st.floats(0.02, 0.6), st.integers(1, 5), st.integers(), st.booleans())
def test_spans_are_a_word_apart_and_each_is_asked_for_once(words, rate, size, seed, even):
    settings = PerturbationSettings(rate=rate, span_words=size)
    mask = even_mask(words, settings, seed, 3) if even else random_mask(words, settings, seed)
    assert len(mask) == span_count(words, settings)
    assert all(b - a > size for a, b in pairwise([-size - 1, *mask, words + 1]))

    passage = Passage("  ".join(f"w{n}" for n in range(words)))
    passes = passage.passes(mask, settings)
    assert all(1 <= len(each.places) <= 15 for each in passes)
    for questions in (passes, [half for each in passes for half in each.halves()]):
        restored = []
        for each in questions:
            hidden = (passage.text[start:end].split() for start, end in each.places)
            restored += [w for word in each.gapped for w in ([word] if word else next(hidden))]
        assert restored == passage.words


def test_random_masks_favour_no_placing():
    settings = PerturbationSettings(rate=0.6)
    counts = Counter(tuple(random_mask(7, settings, seed)) for seed in range(3000))
    assert set(counts) == {(0, 3), (0, 4), (0, 5), (1, 4), (1, 5), (2, 5)}
    assert all(430 < count < 570 for count in counts.values())


@given(st.integers(60, 400), st.integers())
def test_fifteen_even_masks_cover_all_but_the_outer_words(words, seed):
    starts = {start for n in range(15) for start in even_mask(words, PAPER, seed, n)}
    assert starts | {start + 1 for start in starts} >= set(range(1, words - 1))


def test_edits_leave_everything_else_as_it_was():
    edited, places = apply_edits("née  , {a} b ☃ c", [Edit(7, 12, "x"), Edit(15, 16, "y z")])
    assert (edited, places) == ("née  , x ☃ y z", [(7, 8), (11, 14)])


@given(st.text("ab, ", max_size=40), st.integers())
def test_infiltration_adds_ten_spaces_before_commas_if_there_are_any(text, seed):
    spaced = infiltrate(text, 10, seed)
    assert len(spaced) == len(text) + 10 * ("," in text)
    *before, last = text.split(",")
    assert [each.rstrip() for each in spaced.split(",")[:-1]] == [each.rstrip() for each in before]
    assert spaced.split(",")[-1] == last


def test_the_weakest_are_the_lowest_in_the_text_s_order():
    assert weakest([None, 3.0, 0.5, 9.0, 2.0, 0.1], 3) == [2, 4, 5]
    assert weakest([5.0, None], 3) == [0, 1]


def test_sentences_end_at_no_abbreviation_and_have_a_longest():
    words = [
        "Dr.",
        "J.",
        "Li",
        "of",
        "the",
        "U.S.",
        "left.",
        '"Why?"',
        "So",
        "did",
        "I.",
        "one",
        "two",
        "three",
        "four",
        "five",
        "six",
        "seven",
    ]
    assert sentence_bounds(words, 7) == [(0, 7), (7, 8), (8, 11), (11, 18)]
    assert sentence_bounds(words[11:], 3) == [(0, 2), (2, 4), (4, 7)]


@given(st.text("ab \n\r\\n\u200b\ufb01\xa0\u2019\x1c\x00\U0001f600\ud800", max_size=30))
def test_normalised_words_are_found_in_the_text_as_given(text):
    words, places = normalise(text).split(), word_places(text)
    assert [normalise(text[start:end]) for start, end in places] == words
