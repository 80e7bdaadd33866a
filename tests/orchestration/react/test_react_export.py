"""A detector with a probe, from training to scoring."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from transformers import pipeline

from core.detection.loading import load_saved
from core.detection.probe import Probe
from core.detection.trained import Trained
from core.evaluation.scorers import SavedScoring
from core.models import hub, trunks
from core.models.classifier import Classifier
from core.react.atlas import ATLAS_FILE, Atlas
from core.react.presets import PRESETS, resolve
from mithridate import Detector, InputError
from orchestration.evaluation.training import Training, roles_of
from orchestration.react import export as react_export
from tests.support import tiny

SHOTS, UNSEEN = tiny.examples(4), tiny.examples(10)
TEXTS = [each.text for each in UNSEEN]


def train(folders, folder, **changes):
    encoder = Classifier(folders["target"], 64).trunk_digest(1)
    tiny.atlas(encoder, spread=0.02).write(folder / "atlas")
    settings = tiny.settings(folders, training={"adversarial_epochs": 1}, **changes)
    models = {role: hub.describe(folders[role], "") for role in roles_of(settings)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(react_export, "ATLAS_FILE", folder / "atlas")
        [files] = Training.of("", settings, models, SHOTS).open()([""])
    (folder := folder / "detector").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def scores(folder):
    return [each.score for each in Detector.load(folder).detect(TEXTS)]


@pytest.fixture(scope="module")
def probed(folders, tmp_path_factory):
    return train(folders, tmp_path_factory.mktemp("probed"))


def test_it_learns_from_the_examples_and_their_rewrites(probed):
    right = [(x > 0) == each.label for x, each in zip(scores(probed), UNSEEN, strict=True)]
    assert sum(right) >= len(UNSEEN) - 1  # from eight texts, through a random network
    assert len(Probe.read(probed / "probe.safetensors").landmarks) == 2 * len(SHOTS) + 2


def test_training_again_gives_the_same_detector(folders, probed, tmp_path):
    assert Trained(train(folders, tmp_path)).fingerprint == Trained(probed).fingerprint


def test_a_grid_scores_it_as_detect_does_and_its_classifier_as_transformers_does(probed):
    trunks.forget_states()
    whole = SavedScoring.of("", load_saved(probed), has_siblings=True)
    alone = whole.classifier_alone()
    assert alone.key != whole.key
    theirs = pipeline("text-classification", str(probed))(TEXTS, top_k=2)
    expected = [next(x["score"] for x in each if x["label"] == "machine") for each in theirs]
    assert [x["probability"] for x in alone.open()(TEXTS)] == pytest.approx(expected, abs=1e-5)
    assert [x["score"] for x in whole.open()(TEXTS)] == pytest.approx(scores(probed), abs=1e-4)


def test_a_copy_has_the_probe_and_the_fingerprint_covers_it(probed, tmp_path):
    Trained(probed).save(tmp_path)
    assert scores(tmp_path) == scores(probed)
    path = tmp_path / "probe.safetensors"
    replace(Probe.read(path), gain=0.5).write(path)
    assert Trained(tmp_path).fingerprint != Trained(probed).fingerprint


@pytest.mark.parametrize("content", [None, b"", b"\2\0\0\0\0\0\0\0{}"])
def test_a_missing_or_broken_probe_is_refused(probed, tmp_path, content):
    path = shutil.copytree(probed, tmp_path / "copy") / "probe.safetensors"
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        Detector.load(path.parent)


def test_a_probe_of_other_weights_is_refused(probed, tmp_path):
    path = shutil.copytree(probed, tmp_path / "copy") / "probe.safetensors"
    Atlas.read(ATLAS_FILE).as_probe().write(path)
    with pytest.raises(InputError, match="made for other weights"):
        Detector.load(path.parent)


def test_a_probe_whose_neurons_are_not_there_is_refused(probed, tmp_path):
    path = shutil.copytree(probed, tmp_path / "copy") / "probe.safetensors"
    probe = Probe.read(path)
    replace(probe, neurons=probe.neurons + 1).write(path)
    with pytest.raises(InputError, match="damaged"):
        Detector.load(path.parent)


def test_threads_may_share_a_detector(probed):
    detector = Detector.load(probed)
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda _: [x.score for x in detector.detect(TEXTS)], range(8)))
    assert found == [pytest.approx(scores(probed), abs=1e-4)] * 8


def test_layers_that_were_trained_get_no_probe(folders, tmp_path, probed):
    folder = train(folders, tmp_path, target={"trained_layers": 0})
    assert "classifier alone" in react_export.probe_warnings(folder)[0]
    assert not react_export.probe_warnings(probed)
    assert not (folder / "probe.safetensors").exists()
    assert None not in scores(folder)


def test_a_detector_from_before_probes_is_not_warned_of(root):
    assert not react_export.probe_warnings(root / "tests/stored/v1/detector")


@pytest.mark.parametrize("preset", ["cpu", "gpu"])
def test_the_atlas_is_of_layers_that_the_preset_leaves_untrained(preset):
    target, atlas = resolve(PRESETS[preset]).target, Atlas.read(ATLAS_FILE)
    encoder = Classifier(hub.fetch(hub.describe(target.model, ""), ""), 64)
    assert encoder.trunk_digest(atlas.depth) == atlas.encoder
    assert 0 < target.trained_layers <= encoder.network.config.num_hidden_layers - atlas.depth
