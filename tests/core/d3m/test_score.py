import random
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.d3m.density import density, fit_keywords, read_keywords
from core.d3m.score import Chunk, Subject, Tally, Values, tau
from core.detection.results import Scored
from core.detection.settings import PRESETS, Settings
from core.errors import InputError
from core.models import tagger
from core.settings import flatten, layered


def tally(d3m=None, **perturbations):
    settings = layered(Settings, {"perturbations": perturbations, "d3m": d3m or {}})
    return Tally(Subject("", 0, settings))


@pytest.mark.parametrize(("how", "expected"), [("deviation", -2), ("variance", -1), ("none", -4)])
def test_tau(how, expected):
    assert tau(10, np.array([12.0, 14.0, 16.0]), how) == expected


@pytest.mark.parametrize("values", [[0.1] * 7, [0.0, 0.0], [31.4, 31.400001]])
def test_identical_perturbations_give_a_tau_of_zero(values):
    assert tau(1, np.array(values), "deviation") == tau(1, np.array(values), "variance") == 0


def test_the_fusion_and_detectgpt():
    quality, densities = Values(10, [12, 14, 16]), Values(0.6, [0.4, 0.5, 0.6])
    d3m, detectgpt = tally({"alpha": 0.75}, count=3), tally(count=3)
    d3m.add(0, Chunk(quality, densities, [1, 0, 0]))
    detectgpt.add(0, Chunk(quality, None, [1, 0, 0]))
    assert (d3m.result.score, detectgpt.result.score) == pytest.approx((0.75 * 2 + 0.25 * 1, 2))
    parts = [d3m.result.parts[name] for name in ("tau_quality", "tau_density", "preferred")]
    assert parts == pytest.approx([-2, 1, 1 / 3])


def test_the_standard_error_counts_masks_and_not_their_fills():
    counted = tally({"alpha": 1.0, "normalisation": "none"}, count=6, masks=3)
    counted.add(0, Chunk(Values(0, [0, 2, 4, 4, 9, 11]), Values(0, [0] * 6), [0] * 6))
    expected = statistics.stdev([1, 4, 10]) / 3**0.5
    assert counted.result.parts["standard_error"] == pytest.approx(expected)


def chunks():
    draw = random.Random(0)
    values = [[draw.gauss(0, 1) for _ in range(10)] for _ in range(10)]
    return [Chunk(Values(0, each), None, [0] * 10) for each in values]


@given(st.permutations(range(10)))
def test_an_early_stop_depends_on_neither_the_order_of_arrival_nor_later_chunks(order):
    outcomes = [*chunks()[:9], Scored.failure(0, "lost")]
    in_order, shuffled = tally(stop_error=0.17), tally(stop_error=0.17)
    for index, other in enumerate(order):
        in_order.add(index, outcomes[index])
        shuffled.add(other, outcomes[other])
    assert shuffled.result == in_order.result
    assert 20 <= in_order.result.parts["perturbations"] <= 50  # the error is about 1 / sqrt(k)
    assert in_order.result.parts["standard_error"] <= 0.17


def test_the_paper_preset_is_the_paper():
    settings = layered(Settings, PRESETS["paper"])
    masking, d3m = settings.perturbations, settings.d3m
    assert (settings.scorer.model, settings.filler.model) == (
        "openai-community/gpt2-xl",
        "google-t5/t5-3b",
    )
    assert (masking.count, masking.rate, masking.span_words, masking.masks) == (100, 0.15, 2, 0)
    assert (d3m.infiltration, d3m.sentences) == (10, 3)
    assert (d3m.quality, d3m.normalisation) == ("perplexity", "deviation")
    whole = Tally(Subject("", 0, settings))
    for index in range(10):
        whole.add(index, Chunk(Values(0, [1] * 10), None, [0] * 10))
    assert whole.result.parts["perturbations"] == 100


def test_other_presets_put_no_spaces_into_a_user_s_text():
    assert [layered(Settings, PRESETS[name]).d3m.infiltration for name in ("cpu", "gpu")] == [0, 0]


def test_every_setting_is_in_the_docs(root):
    page = (root / "docs/settings.md").read_text().partition("## Zero-shot methods")[2]
    assert [name for name, _ in flatten(Settings().model_dump()) if f"`{name}`" not in page] == []


def test_density_and_keywords_by_spacy():
    text = "She sold the boat in the United States."
    [tags] = tagger.Tagger().tag([text])
    # Of nine tokens, four are stop words, one is a keyword, and "the United States" is an entity.
    assert density(tags, {"boat"}) == (4 + 1 + 3) / 9
    corpus = tagger.Tagger(parts_of_speech=True).tag([text, "The boat was red.", "!" * 100_000])
    assert fit_keywords(corpus) == ["boat", "sold"]
    assert len(read_keywords("")) == 100


def test_a_user_s_keywords(tmp_path):
    path = tmp_path / "words.txt"
    path.write_bytes(b"\xef\xbb\xbfShip\r\n\r\n boat \r\nship")
    assert read_keywords(str(path)) == ("boat", "ship")
    for content in ("ship, boat", "\n"):
        path.write_text(content)
        with pytest.raises(InputError, match="one word a line"):
            read_keywords(str(path))


def test_a_missing_pipeline_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(tagger, "PIPELINE", "en_core_web_none")
    with pytest.raises(InputError, match="python -m spacy download en_core_web_none"):
        tagger.Tagger()
