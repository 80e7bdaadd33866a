import numpy as np
import pytest
import torch

from core.react.surrogate import Surrogate
from core.react.target import Target
from tests.support import tiny

TEXTS = ["oak1 oak2 oak3.", "tin1 tin2 tin3 tin4 tin5 tin6."]


def test_the_target_s_loss_is_equation_6(folders):
    target = Target(folders["target"], tiny.settings(folders), 10)
    network = target.classifier.network
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    network.eval()

    def look(text):
        ids = [0, *map(tiny.VOCABULARY.index, text.replace(".", " .").split()), 2]
        with torch.no_grad():
            states = network.roberta(torch.tensor([ids], device=network.device)).last_hidden_state
            return network.classifier(states).softmax(-1)[0].cpu().numpy(), states[
                0, 0
            ].cpu().numpy()

    (machine, _), (human, h), (rewrite, r) = look(TEXTS[1]), look(TEXTS[0]), look("tin9 oak9")
    pbc = max(0, h @ r / np.linalg.norm(h) / np.linalg.norm(r) - 0.3)
    total = -np.log(machine[1]) - np.log(human[0]) - 0.5 * np.log(rewrite[1]) + 1.2 * pbc
    found = target.harden(TEXTS[::-1], [1, 0], [None, "tin9 oak9"])
    assert found == pytest.approx((total / 2, pbc / 2), abs=1e-5)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_restored_learner_takes_the_very_same_steps(folders, precision):
    settings = tiny.settings(folders, training={"precision": precision})
    first, second = (Target(folders["target"], settings, 10) for _ in range(2))
    first.fit(TEXTS, [0, 1])
    second.restore(first.state())
    for target in (first, second):
        torch.rand(3)
        target.harden(TEXTS, [0, 1], TEXTS[::-1])
    np.testing.assert_equal(first.state(), second.state())


def test_frozen_layers_stay_as_they_were(folders):
    target = Target(folders["target"], tiny.settings(folders), 10)
    network = target.classifier.network
    before = {name: weight.clone() for name, weight in network.named_parameters()}
    target.fit(TEXTS, [0, 1])
    moved = {name for name, weight in network.named_parameters() if not weight.equal(before[name])}
    assert any("layer.1." in name for name in moved)
    assert not any("layer.0." in name or "embeddings" in name for name in moved)


def test_the_surrogate_follows_the_labels_and_its_margin_is_linear_in_its_features(folders):
    surrogate = Surrogate(folders["surrogate"], tiny.settings(folders), 40)
    for _ in range(40):
        surrogate.imitate(TEXTS, [1, 0])
    margins, features = surrogate.classifier.inspect(TEXTS)
    assert margins[0] > 0 > margins[1]
    projected = features @ surrogate.classifier.direction()
    assert margins[0] - margins[1] == pytest.approx(projected[0] - projected[1], abs=1e-5)


def test_the_boundary_lands_three_quarters_of_the_way_to_the_machine_texts(folders):
    target, rows = Target(folders["target"], tiny.settings(folders), 30), tiny.examples(3)
    texts = [row.text for row in rows]
    for _ in range(30):
        target.fit(texts, [row.label for row in rows])
    target.place_boundary(rows)
    margins = target.classifier.score(texts)
    assert margins[1::2].mean() > 0.1
    assert margins[::2].mean() == pytest.approx(-3 * margins[1::2].mean(), abs=1e-4)
