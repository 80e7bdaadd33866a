"""How well scores separate machine text from human text."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score, roc_curve

from core.texts.records import Example


def classification_metrics(labels: Sequence[int], margins: Sequence[float]) -> dict[str, float]:
    """React's figures, with machine as the positive class. A margin of 0 is probability 0.5."""
    predicted = np.asarray(margins) >= 0
    false_positives, true_positives, _ = roc_curve(labels, margins, drop_intermediate=False)
    return {
        "accuracy": float(accuracy_score(labels, predicted)),
        "f1": float(f1_score(labels, predicted, zero_division=0)),
        "auroc": float(roc_auc_score(labels, margins)),
        "tpr_at_1_fpr": float(true_positives[false_positives <= 0.01].max()),
    }


def length_auroc(examples: Sequence[Example]) -> float:
    """The AUROC of the word count alone. 0.5 is no leak; 0.2 is as bad as 0.8."""
    words = [len(example.text.split()) for example in examples]
    return float(roc_auc_score([example.label for example in examples], words))
