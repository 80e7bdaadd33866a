import numpy as np
import pytest

from core.react.pool import Pool
from core.react.records import Anchors
from core.react.settings import PoolSettings


def choose(pool, features, direction, version):
    entries = pool.candidates(direction, version)
    pool.record(entries, features[entries] @ direction, features[entries], version)
    return pool.anchors(version), entries


def make(size, exact, seed=0):
    random = np.random.default_rng(seed)
    pool = Pool([str(n) for n in range(size)], PoolSettings(exact=exact, shortlist=4, refresh=4))
    return pool, lambda *shape: random.standard_normal(shape, dtype=np.float32)


@pytest.mark.parametrize("size", [1, 3, 32, 2000])
def test_while_features_hold_still_the_shortlist_is_exact_and_small(size):
    (pool, draw), (exact, _) = make(size, False), make(size, True)
    features = draw(size, 16)
    for version in range(10):
        direction = draw(16)
        margins = features @ direction
        truth = Anchors(str(margins.argmin()), str(margins.argmax()))
        anchors, rescored = choose(pool, features, direction, version)
        assert anchors == truth
        assert len(rescored) == size if version == 0 else len(rescored) <= 12
        assert choose(exact, features, direction, version) == (truth, list(range(size)))


def test_a_stale_entry_is_found_by_the_refresh():
    pool, draw = make(40, False)
    features, direction = draw(40, 16), draw(16)
    choose(pool, features, direction, 0)
    middling = np.argsort(features @ direction)[20]
    features[middling] = 100 * direction
    for version in range(1, 11):
        anchors, _ = choose(pool, features, direction, version)
    assert anchors.machine == str(middling)


@pytest.mark.parametrize("scored", [False, True])
def test_a_restored_pool_goes_on_alike(scored):
    (pool, draw), (copy, _) = make(30, False), make(1, False)
    features, direction = draw(31, 16), draw(16)
    features[30] = 100 * direction
    if scored:
        choose(pool, features, direction, 0)
    copy.restore(pool.state())
    for each in (pool, copy):
        each.add(["naïve\n"], features[30:], 0)
    assert choose(copy, features, direction, 1) == choose(pool, features, direction, 1)
    assert copy.anchors(1).machine == "naïve\n"
