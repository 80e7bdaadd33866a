import pytest

from core.evaluation.metrics import classification_metrics


def test_figures_worked_by_hand():
    # One miss and one false alarm. Of the 12 pairs, 10 are in order and one is tied.
    found = classification_metrics([0, 0, 0, 1, 1, 1, 1], [-3, -2, 1, -1, 1, 2, 3])
    expected = {"accuracy": 5 / 7, "f1": 3 / 4, "auroc": 10.5 / 12, "tpr_at_1_fpr": 2 / 4}
    assert found == pytest.approx(expected)


def test_one_percent_allows_one_human_in_a_hundred():
    found = classification_metrics([0] * 100 + [1] * 4, [*range(100), 97.5, 98.5, 98.7, 200])
    assert found["tpr_at_1_fpr"] == 0.75
