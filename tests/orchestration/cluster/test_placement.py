from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from core.errors import InputError
from core.settings import default_preset
from orchestration.cluster.placement import (
    GIB,
    TASK,
    Cluster,
    Node,
    ScoringRequest,
    TrainingRequest,
    place,
)
from orchestration.cluster.reservations import count_rivals
from orchestration.cluster.survey import spare_nodes

# With CUDA's own gibibyte each, they take 6, 1.5 and 2.5 of a GPU.
NEEDS = {"generator": 5 * GIB, "surrogate": GIB // 2, "target": 3 * GIB // 2}
WEIGHTS = 800_000_000
CLOUD_GPU = Node(8, 32 * GIB, 1)


def node(cpus=16, memory=64, gpus=0, size=25):
    return Node(cpus, memory * GIB, gpus, size * GIB * bool(gpus))


def machine(**shape):
    return Cluster((node(**shape),), private=True)


def train(cluster, needs=NEEDS, **request):
    return place(cluster, TrainingRequest(needs, bool(cluster.gpus), **request))


def score(cluster, weights=WEIGHTS, texts=10_000, **request):
    return place(cluster, ScoringRequest(weights, bool(cluster.gpus), texts, 5 * texts, **request))


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        (machine(), [0, 0, 0, 0]),
        (machine(gpus=1), [0.6, 0.15, 0.25, 0]),
        (machine(gpus=2), [1, 0.375, 0.625, 0]),
        (machine(gpus=8), [1, 1, 1, 0]),
        (Cluster((node(gpus=1),)), [0.3, 0.075, 0.125, 0]),  # a quarter more than 6 of 25
        (Cluster((node(gpus=1),) * 2), [1, 0.075, 0.125, 0]),
        (Cluster((node(gpus=2),) * 2), [1, 0.375, 0.625, 0]),
        (Cluster((node(), *[node(gpus=8)] * 50)), [1, 1, 1, 0]),
        (Cluster((node(cpus=0),), spare=(CLOUD_GPU,) * 2), [1, 0.375, 0.625, 0]),
    ],
)
def test_training_s_gpus(cluster, expected):
    assert [share.gpus for share in train(cluster).shares.values()] == expected


def test_vllm_gets_its_share_less_cuda_s_part():
    assert train(machine(gpus=1)).shares["generator"].vllm_fraction == pytest.approx(0.54)


@pytest.mark.parametrize(
    ("cluster", "threads", "claimed"),
    [
        (machine(cpus=2), 2, 2),
        (machine(cpus=64), 16, 16),
        (Cluster((node(cpus=1),)), 1, 0.5),
        (Cluster((node(cpus=1),) * 2), 1, 1),
        (Cluster((node(cpus=8),) * 4), 8, 8),
        (Cluster((node(cpus=8, gpus=1),) * 4), 4, 4),
    ],
)
def test_training_s_cores(cluster, threads, claimed):
    placement = train(cluster)
    assert (placement.threads, sum(each.cpus for each in placement.shares.values())) == (
        threads,
        claimed,
    )
    assert train(cluster, threads=3).threads == 3


def test_a_server_is_called_from_the_driver_s_node():
    shares = train(Cluster((node(gpus=1),) * 2), {"surrogate": GIB, "target": GIB}).shares
    assert [role for role, share in shares.items() if share.by_driver] == ["generator"]


@pytest.mark.parametrize(
    ("cluster", "options", "workers", "gpus"),
    [
        (machine(), {}, 16, 0),
        (machine(memory=9), {}, 3, 0),  # 2.12 GiB each, after Ray's 1
        (machine(), {"workers": 20}, 20, 0),
        (machine(), {"texts": 1}, 5, 0),
        (machine(gpus=4), {}, 4, 1),
        (machine(gpus=2), {"workers": 5}, 5, 0.333),
        (Cluster((node(cpus=4), node(cpus=8, memory=5))), {}, 6, 0),
        (Cluster((node(gpus=1),)), {}, 1, 0.11),  # 2.75 of 25 GiB
        (Cluster((node(), *[node(gpus=8)] * 50)), {}, 400, 0.501),
        (Cluster((node(gpus=2),)), {"workers": 4}, 4, 0.334),
        (Cluster((node(gpus=8),)), {"rivals": 1}, 4, 0.501),
        (Cluster((node(gpus=1),) * 2), {"beside_training": True}, 1, 0.11),
        (Cluster((node(cpus=2),)), {"rivals": 5}, 1, 0),
        (Cluster((node(cpus=2),)), {"workers": 9, "begun": True}, 2, 0),
        (Cluster((node(cpus=0),), spare=(CLOUD_GPU,) * 8), {}, 8, 1),
        (Cluster((node(cpus=0),), spare=(CLOUD_GPU,) * 8), {"texts": 3}, 1, 1),
        (Cluster((node(cpus=0),), spare=(CLOUD_GPU,) * 8), {"texts": 3, "workers": 6}, 6, 1),
    ],
)
def test_the_fan_out_s_workers(cluster, options, workers, gpus):
    placement = score(cluster, **options)
    assert (placement.workers, placement.shares[TASK].gpus) == (workers, gpus)


@pytest.mark.parametrize(
    ("run", "cluster", "options", "message"),
    [
        (train, machine(gpus=1, size=8), {}, "10.0 GiB of a GPU that has 8.0"),
        (train, machine(memory=8), {}, "about 9.0 GiB of memory, and 8.0 GiB is free. Close"),
        (train, Cluster((node(memory=5),) * 9), {}, "5.0 GiB is free on the largest node"),
        (train, Cluster((node(cpus=0),)), {}, "no node with cores"),
        (train, Cluster((node(), node(cpus=0, gpus=1))), {}, "none has cores beside"),
        (score, machine(memory=9), {"workers": 8}, "2.1 GiB of memory each.*--workers 3"),
        (score, machine(memory=2), {}, "smaller models"),
        (score, machine(gpus=1), {"workers": 20}, "of a GPU that has 25.0. Use --workers 14"),
        (score, Cluster((node(gpus=1),)), {"weights": 30 * GIB}, "32.0 GiB of a GPU"),
        (score, Cluster((node(cpus=1),) * 2), {"workers": 3}, "a core each, and the cluster has 2"),
        (score, Cluster((node(),), spare=(CLOUD_GPU,) * 2), {"workers": 3}, "can have 2"),
    ],
)
def test_what_cannot_be_met_is_refused_by_name(run, cluster, options, message):
    with pytest.raises(InputError, match=message):
        run(cluster, **options)


def test_what_the_autoscaler_can_supply_is_not_refused():
    small = Cluster((node(memory=5),))
    assert train(replace(small, spare=(node(),))).threads == 16


@given(st.integers(1, 64), st.integers(0, 8), st.integers(1, 6), st.booleans())
def test_training_and_a_fan_out_that_gives_way_fit_together(cpus, gpus, count, begun):
    assume(not gpus or cpus >= 2 * gpus)
    cluster = Cluster((node(cpus, 512, gpus),) * count)
    scoring, shares = score(cluster, rivals=1, begun=begun), list(train(cluster).shares.values())
    shares += [scoring.shares[TASK]] * scoring.workers
    assert scoring.workers >= max(count * (gpus or cpus) // 2, 1)
    assert sum(each.cpus for each in shares) <= count * cpus
    free = [1.0] * cluster.gpus
    for part in sorted((each.gpus for each in shares if each.gpus), reverse=True):
        free[free.index(max(free))] -= part
    assert min(free, default=0) >= -1e-9


def test_rivals_count_only_while_one_of_them_waits():
    def groups(*states):
        names = ["mithridate/me/1", "mithridate/a/1", "mithridate/a/2", "mithridate/b/1", "other"]
        return {n: {"name": names[n], "state": state} for n, state in enumerate(states)}

    held = ["CREATED"] * 3
    assert count_rivals(groups("PENDING", *held, "PENDING"), "me") == 0
    assert count_rivals(groups(*held, "RESCHEDULING"), "me") == 2
    assert count_rivals(groups("CREATED", "PENDING", "CREATED", "REMOVED"), "me") == 1


def test_spare_nodes_are_those_not_yet_up_within_both_limits():
    kinds = {
        "head": {"resources": {"CPU": 4}},
        "gpu": {"max_workers": 3, "resources": {"CPU": 8, "GPU": 1, "memory": 32 * GIB}},
        "cpu": {"max_workers": 9, "resources": {"CPU": 2, "memory": GIB}},
        "unknown": {"max_workers": 9, "resources": {}},
    }
    config = {"max_workers": 4, "head_node_type": "head", "available_node_types": kinds}
    assert spare_nodes(config, [{"CPU": 8.0, "GPU": 1.0}]) == (CLOUD_GPU, CLOUD_GPU, Node(2, GIB))
    assert spare_nodes({}, []) == ()


def test_a_small_gpu_gets_the_small_models_and_a_cloud_s_the_large():
    clusters = [machine(), machine(gpus=1, size=8), machine(gpus=1, size=12)]
    clusters.append(Cluster((node(),), spare=(CLOUD_GPU,)))
    assert [default_preset(each.gpu_sizes) for each in clusters] == ["cpu", "cpu", "gpu", "gpu"]
