import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sklearn

from core.evaluation import metrics
from core.evaluation.metrics import classification_metrics


def test_figures_worked_by_hand():
    # One miss and one false alarm. Of the 12 pairs, 10 are in order and one is tied.
    found = classification_metrics([0, 0, 0, 1, 1, 1, 1], [-3, -2, 1, -1, 1, 2, 3])
    expected = {"accuracy": 5 / 7, "f1": 3 / 4, "auroc": 10.5 / 12, "tpr_at_1_fpr": 2 / 4}
    assert found == pytest.approx(expected | {"tpr_at_5_fpr": 2 / 4})


def test_one_percent_allows_one_human_in_a_hundred():
    found = classification_metrics([0] * 100 + [1] * 4, [*range(100), 97.5, 98.5, 98.7, 200])
    assert found["tpr_at_1_fpr"] == 0.75


@given(st.lists(st.tuples(st.booleans(), st.integers(-3, 3), st.integers(0, 3)), max_size=60))
def test_weights_are_repeats_as_scikit_learn_counts_them(rows):
    labels, scores, weights = np.array([(0, 0, 1), (1, 0, 1), *rows]).T
    found = metrics.ranking(labels, scores, weights[None] * 1.0)
    labels, scores = np.repeat(labels, weights), np.repeat(scores, weights)
    false, true, _ = sklearn.roc_curve(labels, scores, drop_intermediate=False)
    assert found["auroc"] == pytest.approx(sklearn.roc_auc_score(labels, scores))
    assert found["tpr_at_5_fpr"] == pytest.approx(true[false <= 0.05].max())
    f1 = metrics.f1(labels, scores > 0, np.ones((1, len(labels))))
    assert f1 == pytest.approx(sklearn.f1_score(labels, scores > 0, zero_division=0))


@pytest.mark.parametrize(("hits", "count"), [(0, 20), (7, 50), (100, 100)])
def test_wilson_agrees_with_scipy(hits, count):
    expected = binomtest(hits, count).proportion_ci(method="wilson")
    assert metrics.wilson(hits / count, count) == pytest.approx(tuple(expected), abs=1e-6)
