"""From a cluster's resources to each actor's and each task's share. One machine is a cluster too.

A private Ray belongs to one run. On any other, a run claims only part of what there is, so that
another fits beside it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

from core.errors import InputError

ROLES = ("generator", "surrogate", "target", "pool")
TASK = "task"
GIB = 1 << 30
_RAY_BYTES = GIB
_ACTOR_BYTES = GIB // 2  # its libraries
_WORKER_BYTES = GIB  # its libraries and batches
_CUDA_BYTES = GIB  # for each process that touches a GPU
_MAX_THREADS = 16  # models of this size gain nothing from more
_PARTS = 1000  # of a GPU
_VLLM_PART = 0.9  # the rest of its share is for CUDA's own context, which vLLM doesn't count
_TEXTS_TO_ADD_A_WORKER = 100  # fewer are done before a new node has started


@dataclass(frozen=True)
class Node:
    cpus: int
    memory: int
    gpus: int = 0
    gpu_bytes: int = 0  # of its smallest GPU; 0 if that isn't known until the node starts


@dataclass(frozen=True)
class Cluster:
    nodes: tuple[Node, ...]
    spare: tuple[Node, ...] = ()  # what the autoscaler can still add
    private: bool = False
    has_vllm: bool = False
    has_bf16: bool = False  # wherever the models would run

    @property
    def gpus(self) -> int:
        return sum(node.gpus for node in self.nodes + self.spare)

    @property
    def gpu_bytes(self) -> int:
        """Of the smallest GPU, since Ray chooses which one a claim gets. 0 if it isn't known."""
        return min((node.gpu_bytes for node in self.nodes if node.gpu_bytes), default=0)

    @property
    def gpu_sizes(self) -> list[int]:
        """For choosing a preset. A cloud's GPU is large enough for any but the paper's."""
        return [self.gpu_bytes or 1 << 50] * bool(self.gpus)

    def __str__(self) -> str:
        counts = {
            "node": 0 if self.private else len(self.nodes),
            "core": sum(node.cpus for node in self.nodes),
            "GPU": sum(node.gpus for node in self.nodes),
        }
        parts = [f"{count} {name}{'s' * (count > 1)}" for name, count in counts.items() if count]
        return ", ".join(parts) + f"; the autoscaler can add {len(self.spare)}" * bool(self.spare)


@dataclass(frozen=True)
class TrainingRequest:
    needs: Mapping[str, int]  # the bytes of each role's network; a server's isn't among them
    on_gpu: bool
    threads: int | None = None  # a resumed run keeps its own


@dataclass(frozen=True)
class ScoringRequest:
    weight_bytes: int
    on_gpu: bool
    texts: int
    tasks: int  # the most that there can be at once
    workers: int | None = None
    begun: bool = False  # if so, it goes on with fewer workers than were asked for
    rivals: int = 0  # how many other runs there are, while any of them waits for room
    beside_training: bool = False


@dataclass(frozen=True)
class Share:
    cpus: float
    gpus: float = 0
    memory: int = 0
    by_driver: bool = False  # on the driver's own node

    @property
    def vllm_fraction(self) -> float:
        """Of the GPU's memory."""
        return _VLLM_PART * self.gpus


@dataclass(frozen=True)
class Placement:
    shares: Mapping[str, Share]  # by role, or the one for TASK
    threads: int = 1
    workers: int = 1  # how many times over the shares are claimed


def place(cluster: Cluster, request: TrainingRequest | ScoringRequest) -> Placement:
    """Raises an InputError, naming what is short, if not even the autoscaler could make room."""
    if not any(node.cpus for node in cluster.nodes + cluster.spare):
        raise InputError("The cluster has no node with cores for work. Add one.")
    if request.on_gpu and not cluster.gpus:
        raise InputError("This run uses GPUs, and the cluster has none left. Add one.")
    if not any(node.cpus for node in _usable(cluster.nodes + cluster.spare, request.on_gpu)):
        raise InputError("Of the cluster's nodes with GPUs, none has cores beside them. Add one.")
    if isinstance(request, TrainingRequest):
        return _place_training(cluster, request)
    return _place_scoring(cluster, request)


def _place_training(cluster: Cluster, request: TrainingRequest) -> Placement:
    nodes = _usable(cluster.nodes + cluster.spare, request.on_gpu)
    cores: float = max(node.cpus for node in nodes)
    if not cluster.private:  # half, of the cluster or of the node that a GPU is in
        cores = min(cores, (cores if request.on_gpu else sum(node.cpus for node in nodes)) / 2)
    threads = request.threads or max(min(int(cores), _MAX_THREADS), 1)
    # They take turns on the cores, so together they claim one set: four would deadlock a laptop.
    cpus = min(threads, cores) / len(ROLES)
    gpus = _gpus_by_role(cluster, request.needs) if request.on_gpu else {}
    shares = {
        role: Share(
            cpus,
            gpus.get(role, 0),
            _ACTOR_BYTES + (0 if request.on_gpu else request.needs.get(role, 0)),
        )
        for role in ROLES
    }
    if "generator" not in request.needs:  # so that a server's address means what the user meant
        shares["generator"] = Share(0, 0, _ACTOR_BYTES, by_driver=True)
    claims = [share for share in shares.values() if cluster.private or not share.by_driver]
    if not _fit(sorted(claims, key=lambda share: -share.memory), cluster.nodes + cluster.spare):
        needed = sum(each.memory for each in claims)
        largest = max((each.memory for each in nodes if each.cpus), default=0)
        cure = ". Close other programs" if cluster.private else " on the largest node. Add a node"
        raise InputError(
            f"This run needs about {needed / GIB:.1f} GiB of memory, and {largest / GIB:.1f} GiB "
            f"is free{cure}, use --preset cpu, or in a --config file choose smaller models or a "
            "generator on a server (generator.url)."
        )
    return Placement(shares, threads)


def _gpus_by_role(cluster: Cluster, weights: Mapping[str, int]) -> dict[str, float]:
    needs = {role: need + _CUDA_BYTES for role, need in weights.items()}
    size = cluster.gpu_bytes
    ours = cluster.gpus if cluster.private else cluster.gpus // 2
    if ours >= len(needs):
        groups = [[role] for role in needs]
    elif cluster.gpus >= 2 and "generator" in needs:  # as in the paper
        groups = [["generator"], [role for role in needs if role != "generator"]]
    else:
        groups = [list(needs)]

    gpus: dict[str, float] = {}
    for number, roles in enumerate(groups):
        total = sum(needs[role] for role in roles)
        if size and total > size:
            hide = ' To train without the GPU, also set CUDA_VISIBLE_DEVICES="".' * cluster.private
            raise InputError(
                f"The {' and '.join(roles)} would take about {total / GIB:.1f} GiB of a GPU that "
                f"has {size / GIB:.1f}. Use --preset cpu, whose models are smaller.{hide}"
            )
        # Past our half of the GPUs, claim only the need and a quarter more.
        whole = total if number < ours or not size else max(size * 4 // 5, total)
        # Rounded down, so that the shares never add up to more than the GPU.
        gpus |= {role: max(needs[role] * _PARTS // whole, 1) / _PARTS for role in roles}
    return gpus


def _fit(shares: Sequence[Share], nodes: Sequence[Node]) -> bool:
    """Whether each share has a node at once, taking the largest first, as Ray does."""
    free = [Share(node.cpus, node.gpus, node.memory) for node in nodes]
    for share in shares:
        for number, room in enumerate(free):
            left = Share(room.cpus - share.cpus, room.gpus - share.gpus, room.memory - share.memory)
            if min(left.cpus, left.gpus, left.memory) > -1e-6:
                free[number] = left
                break
        else:
            return False
    return True


def gpu_need(cluster: Cluster, weights: int) -> int:
    """The bytes of a GPU that one scoring worker takes."""
    return weights + _WORKER_BYTES + _CUDA_BYTES * (not cluster.private)


def _place_scoring(cluster: Cluster, request: ScoringRequest) -> Placement:
    on_gpu, weights = request.on_gpu, request.weight_bytes
    live, spare = _usable(cluster.nodes, on_gpu), _usable(cluster.spare, on_gpu)
    # On a processor, the weights and a packed copy of them, until loading ends.
    memory = _WORKER_BYTES + (weights if on_gpu else weights * 3 // 2)
    size, need = cluster.gpu_bytes, gpu_need(cluster, weights)
    most_a_gpu = size // need if size else 1

    def room(node: Node, a_gpu: int) -> int:
        by_memory = (node.memory - _RAY_BYTES * cluster.private) // memory
        by_cores = (
            node.cpus if not cluster.private or not (on_gpu or request.workers) else by_memory
        )
        return max(min(by_memory, by_cores, node.gpus * a_gpu if on_gpu else by_cores), 0)

    def capacity(nodes: Sequence[Node], a_gpu: int) -> int:
        return sum(room(node, a_gpu) for node in nodes)

    most = capacity([*live, *spare], most_a_gpu)
    if request.workers:
        workers = min(request.workers, request.tasks)
    else:
        worth_adding = min(capacity([*live, *spare], 1), request.texts // _TEXTS_TO_ADD_A_WORKER)
        workers = max(min(max(capacity(live, 1), worth_adding), request.tasks), 1)
    if request.begun and most:
        workers = min(workers, most)
    if workers > most:
        raise InputError(_shortage(cluster, [*live, *spare], workers, most, memory, need * on_gpu))

    a_gpu = ceil(workers / cluster.gpus) if on_gpu else 0
    while on_gpu and capacity([*live, *spare], a_gpu) < workers:  # as the nodes may differ
        a_gpu += 1
    share = Share(1, _gpu_part(cluster, a_gpu, need) if on_gpu else 0, memory)
    if not cluster.private and sum(node.cpus for node in [*live, *spare]) == 1:
        share = replace(share, cpus=0.5)  # the other half is for a training run
    if request.rivals:
        workers = min(workers, max(capacity(live, a_gpu) // (request.rivals + 1), 1))
    if request.beside_training and on_gpu and cluster.gpus == 2:  # all that is left is part of one
        workers, share = 1, replace(share, gpus=_gpu_part(cluster, 1, need, spread=False))
    return Placement({TASK: share}, workers=workers)


def _gpu_part(cluster: Cluster, a_gpu: int, need: int, spread: bool = True) -> float:
    most = _PARTS // a_gpu
    if cluster.private or not cluster.gpu_bytes:
        return most / _PARTS
    # Ray fills one GPU before the next, so each claim must leave no room for an extra one.
    least = _PARTS // (a_gpu + 1) + 1 if spread and cluster.gpus > 1 else 1
    return min(max(ceil(need * _PARTS / cluster.gpu_bytes), least), most) / _PARTS


def _shortage(
    cluster: Cluster, nodes: Sequence[Node], workers: int, most: int, memory: int, gpu_need: int
) -> str:
    cure = f"Use --workers {most}." if most else "Use smaller models, as in --preset cpu."
    on_one = ceil(workers / cluster.gpus) * gpu_need if gpu_need else 0
    cores = sum(node.cpus for node in nodes)
    if on_one > cluster.gpu_bytes > 0:
        short = f"{on_one / GIB:.1f} GiB of a GPU that has {cluster.gpu_bytes / GIB:.1f}"
    elif gpu_need and not cluster.gpu_bytes and workers > cluster.gpus:
        short = f"a GPU each, and the cluster can have {cluster.gpus}"
    elif workers > cores and not cluster.private:
        short = f"a core each, and the cluster has {cores}{' beside its GPUs' * bool(gpu_need)}"
    else:
        free = " + ".join(f"{node.memory / GIB:.1f}" for node in nodes[:8])
        free += " + ..." * (len(nodes) > 8)
        short = f"about {memory / GIB:.1f} GiB of memory each, and {free} GiB is free"
    return f"{workers} worker{'s' * (workers > 1)} would need {short}. {cure}"


def _usable(nodes: Sequence[Node], on_gpu: bool) -> list[Node]:
    return [node for node in nodes if node.gpus or not on_gpu]
