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
from core.react.atlas import ATLAS_FILE, Atlas
from core.react.probing import to_log_odds
from core.react.settings import ProbeSettings
from core.texts.records import HUMAN, MACHINE, Example
from core.texts.splits import shuffled
from tests.support import tiny

ATLAS = tiny.atlas(neurons=8)


def activity(text):
    """A text is a label and a seed."""
    label, seed = map(int, text.split())
    return np.random.default_rng([label, seed]).normal(label - 0.5, 0.5, 8).astype(np.float32)


def fitted(shots, rewrites=None, **changes):
    settings = ProbeSettings(**changes)
    return probing.fit_probe(ATLAS, shots, rewrites or {}, partial(map, activity), settings)


def examples(humans, machines):
    counts = {HUMAN: humans, MACHINE: machines}
    return [Example("", f"{y} {n}", y, "") for y, count in counts.items() for n in range(count)]


def landmarks_of(shots, rewrites, has_drifts):
    """Rows of a source, a point, its target and its noise."""
    located = {each: ATLAS.locate(activity(each.text)) for each in shots}
    rows = [(each, located[each], 2 * each.label - 1, 0.02) for each in shots]
    for each, text in rewrites.items():
        rows.append((each, ATLAS.locate(activity(text)), 1 if each.label else 0.25, 0.02))
    rows += [(None, ATLAS.landmarks[0], -1, 0.67), (None, ATLAS.landmarks[1], 1, 0.67)]
    humans, machines = ([x for x in shuffled(shots, 0) if x.label == y] for y in (HUMAN, MACHINE))
    if has_drifts:
        for each, drift in zip([machines[0], humans[0], machines[1]], ATLAS.drifts, strict=True):
            rows.append((each, located[each] + drift, 2 * each.label - 1, 0.67))
    return rows


def by_scikit_learn(rows, text):
    _, points, targets, noise = map(np.array, zip(*rows, strict=True))
    kernel = kernels.RBF(1.5**0.5) + kernels.ConstantKernel(0.1)
    process = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
    process.fit(points, targets - points @ ATLAS.slope - 0.1)
    point = ATLAS.locate(activity(text))
    return process.predict([point])[0] + point @ ATLAS.slope + 0.1


@pytest.mark.parametrize(("mislabelled", "has_drifts"), [(1, True), (4, False)])
def test_a_probe_is_a_gaussian_process_scaled_by_leaving_each_example_out(mislabelled, has_drifts):
    """Its labels must be well apart for it to take the drifts."""
    shots = examples(20, 19) + [Example("", f"0 {20 + n}", MACHINE, "") for n in range(mislabelled)]
    rewrites = {each: f"1 {100 + at}" for at, each in enumerate(shots[::2])}
    rows = landmarks_of(shots, rewrites, has_drifts)
    left_out = [by_scikit_learn([row for row in rows if row[0] != x], x.text) for x in shots]
    gain, middle = to_log_odds(np.array(left_out), np.array([2 * x.label - 1 for x in shots]))
    assert 1 < gain < 10
    probe = fitted(shots, rewrites)
    assert len(probe.landmarks) == len(rows)
    for text in ("0 50", "1 50", "1 51"):
        expected = gain * (by_scikit_learn(rows, text) - middle)
        assert probe.score(activity(text)) == pytest.approx(expected, abs=0.02)


def test_drifts_keep_an_attack_of_their_kind_from_passing_for_human():
    """Two neurons tell the labels apart, and the attack turns the louder."""
    draw, attack = np.random.default_rng(0), np.float32([-3, *[0] * 7])

    def clean(text):
        signs = (2 * int(text[0]) - 1) * np.array([1.5, 1, *[0] * 6])
        return draw.normal(signs, 0.2).astype(np.float32)

    def caught(drift):
        drifts = np.float16([ATLAS.locate(drift)] * 16)
        atlas = replace(ATLAS, drifts=drifts, drift_labels=np.ones(16))
        probe = probing.fit_probe(atlas, examples(12, 8), {}, partial(map, clean), ProbeSettings())
        assert all(probe.score(clean("0")) < 0 for _ in range(50))
        return np.mean([probe.score(clean("1") + attack) > 0 for _ in range(50)])

    assert caught(0 * attack) < 0.2
    assert caught(attack) > 0.9


@pytest.mark.parametrize(
    ("humans", "wanted", "taken"), [(12, True, 3), (11, True, 0), (12, False, 0)]
)
def test_drifts_need_a_dozen_human_texts_and_can_be_turned_off(humans, wanted, taken):
    assert len(fitted(examples(humans, 12), drifts=wanted).landmarks) == humans + 12 + 2 + taken


def test_the_shipped_atlas_gives_each_of_its_drifts_to_an_example_of_its_label():
    atlas, draw = Atlas.read(ATLAS_FILE), np.random.default_rng(0)
    typical = {y: atlas.landmarks[atlas.weights == 2 * y - 1].mean(0) for y in (HUMAN, MACHINE)}

    def near_typical(text):
        found, count = np.zeros(atlas.neurons.max() + 1), len(atlas.neurons)
        point = typical[int(text[0])][:count] + draw.normal(0, 0.003, count)
        found[atlas.neurons] = point / atlas.scale + atlas.centre
        return found

    shots = examples(12, 12)
    probe = probing.fit_probe(atlas, shots, {}, partial(map, near_typical), ProbeSettings())
    sources = probe.landmarks[len(shots) + len(atlas.landmarks) :] - atlas.drifts
    gaps = [np.linalg.norm(sources - typical[y], axis=1) for y in (HUMAN, MACHINE)]
    assert np.sign(gaps[0] - gaps[1]).tolist() == atlas.drift_labels.tolist()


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


@given(st.sampled_from([1, 2, 6, 14]), st.integers(1, 6), st.randoms())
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
