from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from core.detection.probe import Probe
from core.react import probing
from core.react.probing import to_log_odds
from core.react.settings import ProbeSettings
from core.texts.records import HUMAN, MACHINE, Example
from tests.support import tiny

ATLAS = tiny.atlas(neurons=8)


def activity(text):
    """A text is a label and a seed."""
    label, seed = map(int, text.split())
    return np.random.default_rng([label, seed]).normal(label - 0.5, 0.5, 8).astype(np.float32)


def fitted(shots, rewrites=None):
    return probing.fit_probe(ATLAS, shots, rewrites or {}, partial(map, activity), ProbeSettings())


def examples(humans, machines):
    counts = {HUMAN: humans, MACHINE: machines}
    return [Example("", f"{y} {n}", y, "") for y, count in counts.items() for n in range(count)]


def by_scikit_learn(shots, rewrites, text):
    rewritten = [rewrites[each] for each in shots if each in rewrites]
    own = [ATLAS.locate(activity(each)) for each in [x.text for x in shots] + rewritten]
    points = np.vstack([own, ATLAS.landmarks])
    targets = [2 * each.label - 1 for each in shots] + [0.5] * len(rewritten) + [-1, 1]
    kernel = kernels.RBF(1.5**0.5) + kernels.ConstantKernel(0.1)
    noise = np.array([0.02] * len(own) + [0.67] * 2)
    process = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
    process.fit(points, targets - points @ ATLAS.slope - 0.1)
    point = ATLAS.locate(activity(text))
    return process.predict([point])[0] + point @ ATLAS.slope + 0.1


def test_a_probe_is_a_gaussian_process_scaled_by_leaving_each_example_out():
    shots = [*examples(9, 8), Example("", "0 20", MACHINE, "")]  # or the gain is at its limit
    rewrites = {each: f"1 {100 + at}" for at, each in enumerate(shots[::2])}
    left_out = [by_scikit_learn([x for x in shots if x != y], rewrites, y.text) for y in shots]
    gain, middle = to_log_odds(np.array(left_out), np.array([2 * x.label - 1 for x in shots]))
    assert 1 < gain < 10
    probe = fitted(shots, rewrites)
    for text in ("0 50", "1 50", "1 51"):
        expected = gain * (by_scikit_learn(shots, rewrites, text) - middle)
        assert probe.score(activity(text)) == pytest.approx(expected, abs=0.02)


def test_log_odds_are_those_of_two_normals():
    gain, middle = to_log_odds(np.array([-1.0, 0.0, 0.5, 1.5]), np.array([-1, -1, 1, 1]))
    deviation = (0.25 + 0.02) ** 0.5
    expected = norm.logpdf(0.7, 1, deviation) - norm.logpdf(0.7, -0.5, deviation)
    assert gain * (0.7 - middle) == pytest.approx(expected)


@pytest.mark.parametrize(("humans", "machines"), [(80, 2), (2, 80)])
def test_the_rarer_label_is_not_outvoted(humans, machines):
    probe = fitted(examples(humans, machines))
    for label in (HUMAN, MACHINE):
        right = [(probe.score(activity(f"{label} {n}")) > 0) == label for n in range(100, 300)]
        assert np.mean(right) > 0.8


@given(st.integers(1, 6), st.integers(1, 6), st.randoms())
def test_the_order_of_the_examples_changes_nothing(humans, machines, draw):
    shots = examples(humans, machines)
    first, second = (
        fitted(each, {shots[0]: shots[0].text}).score(activity("0 9"))
        for each in (shots, draw.sample(shots, len(shots)))
    )
    assert np.isfinite(first)
    assert first == second


def test_it_takes_no_more_texts_than_its_limit(monkeypatch):
    monkeypatch.setattr(probing, "_MOST_TEXTS_A_LABEL", 5)
    probe = fitted(examples(30, 3))
    assert len(probe.landmarks) == 5 + 3 + len(ATLAS.landmarks)


def test_a_probe_comes_back_from_its_file(tmp_path):
    probe = replace(fitted(examples(3, 3)), encoder="abc")
    probe.write(tmp_path / "probe")
    read = Probe.read(tmp_path / "probe")
    assert (read.encoder, read.score(activity("1 7"))) == ("abc", probe.score(activity("1 7")))
