import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import InputError
from core.settings import default_preset
from orchestration.placement import GIB, count_workers, place

NEEDS = {"generator": 6 * GIB, "surrogate": GIB, "target": 3 * GIB}


@pytest.mark.parametrize(
    ("gpus", "expected"),
    [(0, [0, 0, 0, 0]), (1, [0.6, 0.1, 0.3, 0]), (2, [1, 0.25, 0.75, 0]), (8, [1, 1, 1, 0])],
)
def test_gpu_shares(gpus, expected):
    assert [share.gpus for share in place(8, [24 * GIB] * gpus, NEEDS).values()] == expected


def test_what_does_not_fit_is_refused():
    with pytest.raises(InputError, match=r"10\.0 GiB of a GPU that has 8\.0"):
        place(8, [8 * GIB], NEEDS)


@given(
    st.integers(1, 64),
    st.integers(0, 4),
    st.lists(st.integers(GIB, 8 * GIB), min_size=2, max_size=3),
)
def test_all_four_can_always_be_scheduled_at_once(cpus, gpus, sizes):
    needs = dict(zip(("target", "surrogate", "generator"), sizes, strict=False))
    shares = place(cpus, [24 * GIB] * gpus, needs)
    assert sum(share.cpus for share in shares.values()) <= cpus
    assert sum(share.gpus for share in shares.values()) <= gpus + 1e-9
    assert not gpus or all(shares[role].gpus * 24 * GIB >= 0.97 * needs[role] for role in needs)


def test_a_small_gpu_gets_the_small_models():
    assert [default_preset(each) for each in ([], [8 * GIB], [12 * GIB])] == ["cpu", "cpu", "gpu"]


@pytest.mark.parametrize(
    ("wanted", "free", "gpus", "expected"),
    [
        (None, 64, 0, 16),
        (None, 9, 0, 3),  # 2.12 GiB each, after Ray's 1
        (2, 64, 0, 2),
        (None, 64, 4, 4),
        (5, 64, 2, 5),
    ],
)
def test_workers_fill_the_cores_or_gpus_as_far_as_memory_goes(wanted, free, gpus, expected):
    assert count_workers(wanted, 16, free * GIB, [24 * GIB] * gpus, 800_000_000) == expected


@pytest.mark.parametrize(
    ("wanted", "free", "gpus", "cure"),
    [(8, 9, 0, "--workers 3"), (None, 2, 0, "smaller models"), (20, 64, 1, "fewer --workers")],
)
def test_workers_that_do_not_fit_are_refused(wanted, free, gpus, cure):
    with pytest.raises(InputError, match=cure):
        count_workers(wanted, 16, free * GIB, [24 * GIB] * gpus, 800_000_000)
