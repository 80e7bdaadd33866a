from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.detection.features import Reading
from core.detection.head import Expert, Head, _segment


def head(*priors):
    experts = {str(n): Expert(weights=[1], bias=0, prior=each) for n, each in enumerate(priors)}
    return Head(
        experts=experts,
        half_trust_tokens=10,
        part_penalty=1,
        shortest_part_tokens=10,
        sentence_offset=0,
        switch_penalty=5,
    )


def test_a_whole_text_s_score_worked_out_by_hand():
    evidence = np.tile([2.0, 4.0], (30, 1))  # of which 30 tokens count for three quarters
    found = head(0, -1).weigh(evidence, [0, 10, 30])
    assert found.score == pytest.approx(np.log(np.exp(1.5) + np.exp(3 - 1)))
    assert found.sentence_scores[0] == pytest.approx(np.log(np.exp(1) + np.exp(2 - 1)))


def test_a_stretch_in_the_middle_decides_but_one_too_short_does_not():
    evidence = np.repeat([-3.0, 6.0, 6.0, -3.0], 20)[:, None]
    found = head(0).weigh(evidence, [0, 20, 40, 60, 80])
    assert found.score == pytest.approx(6 * 40 / 50 - 1)
    assert found.stands_out == [False, True, True, False]
    assert head(0).weigh(evidence[:25], [0, 20, 25]).score == pytest.approx((30 - 60) / 35)


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=7), st.integers(0, 12))
def test_no_marking_gathers_more_evidence(evidence, penalty):
    def worth(marks):
        return np.dot(evidence, marks) - penalty * sum(a != b for a, b in pairwise(marks))

    best = max(map(worth, product([False, True], repeat=len(evidence))))
    assert worth(_segment(np.array(evidence, float), penalty)) == best


def test_a_token_s_features_worked_out_by_hand():
    statistics = np.array([[-20, 200, 3, 3.5, -1, 4]], dtype=np.float32)
    [found] = Reading([1], statistics, np.array([[7.0]], dtype=np.float32)).features()
    expected = [-12, 3, np.log(200), 0, 0, 1, 0, -4, 3.5**0.5, 3, 1, 4 / 2.05**0.5, 3 / 2.05**0.5]
    expected += [np.tanh(3 / 1.05), 7]
    assert found == pytest.approx(expected)
