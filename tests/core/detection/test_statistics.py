import math

import pytest
import torch
import transformers

from core.detection.settings import SINGLE_PASS
from core.detection.statistics import position_statistics, text_statistics
from mithridate import Detector, InputError
from tests.support.zero_shot import END, TEXT

LN2 = math.log(2)


def statistics(p, tokens, q=None):
    logits = [None if each is None else torch.tensor(each).log() + 3 for each in (p, q)]
    return text_statistics(position_statistics(logits[0], torch.tensor(tokens), logits[1]).numpy())


def test_every_statistic_against_values_worked_out_on_paper():
    # In bits, each position's -log p is 1, 2, 3 or 3: a mean of 7/4 and a variance of 11/16.
    p = [[1 / 2, 1 / 4, 1 / 8, 1 / 8]] * 2
    q = [[1 / 4, 1 / 2, 1 / 8, 1 / 8], [1 / 4] * 4]  # each has a cross-entropy of 2 bits
    assert statistics(p, [1, 2], q) == pytest.approx(
        {
            "log-prob": -2.5 * LN2,
            "rank": -2.5,
            "log-rank": -math.log(6) / 2,
            "entropy": 1.75 * LN2,
            "lrr": 5 * LN2 / math.log(6),
            "fast-detectgpt": (-5 + 3.5) / math.sqrt(11 / 8),
            "binoculars": -1.5 / 2,
        },
        rel=1e-5,
    )


def test_a_model_that_is_certain_gives_no_nan():
    certain = [[1.0, 0.0, 0.0]] * 2
    for tokens in ([0, 0], [0, 1]):
        assert all(map(math.isfinite, statistics(certain, tokens, certain).values()))


@pytest.fixture
def detector(scorers):
    def make(method, performer="twin"):
        names = {"model": scorers["scorer"], "performer": scorers[performer], "precision": "fp32"}
        return Detector.zero_shot(method, preset="cpu", settings={"scorer": names})

    return make


def test_each_method_is_one_of_the_parts_of_a_shared_pass(detector, scorers):
    [shared] = detector("binoculars").detect([TEXT[:200]])
    assert {name: detector(name).detect([TEXT[:200]])[0].score for name in SINGLE_PASS} == (
        shared.parts
    )
    assert (shared.verdict, shared.probability) == ("undecided", None)
    ids = torch.tensor(
        [transformers.AutoTokenizer.from_pretrained(scorers["scorer"])(TEXT[:200]).input_ids]
    )
    loss = transformers.AutoModelForCausalLM.from_pretrained(scorers["scorer"])(
        ids, labels=ids
    ).loss
    assert shared.parts["log-prob"] == pytest.approx(-loss.item(), abs=1e-4)


def test_a_long_text_is_read_to_its_end_and_changes_no_neighbour(detector):
    long = " ".join([TEXT] * 40)
    results = detector("binoculars").detect(["Hi there", long, long + " zzz", "Hi there", END])
    assert results[1].words == 2000
    assert results[1].score != results[2].score
    assert results[0].parts == results[3].parts
    assert all(math.isfinite(value) for each in results for value in each.parts.values())


def test_one_token_or_none(detector):
    one, none = detector("fast-detectgpt").detect(["a", " \n"])
    assert (one.score, one.notes) == (None, ("too short: a first token can't be scored",))
    assert (none.score, none.notes) == (None, ("no text to score",))


def test_a_mismatched_pair_is_refused(detector):
    with pytest.raises(InputError, match="one vocabulary"):
        detector("binoculars", "stranger")


def test_a_raw_score_takes_no_threshold_of_probability(detector):
    with pytest.raises(InputError, match="only a raw score"):
        detector("lrr").detect([TEXT], threshold=0.5)
