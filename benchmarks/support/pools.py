"""A fan-out's workers, ready before the clock starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from core.detection.method import Recipe
from orchestration.cluster.placement import ScoringRequest
from orchestration.cluster.reservations import Planner
from orchestration.cluster.sites import Site, ThisMachine
from orchestration.cluster.task_pool import TaskPool
from orchestration.scoring.work import open_pool


@contextmanager
def ready_pool(recipe: Recipe, workers: int, site: Site | None = None) -> Iterator[TaskPool[Any]]:
    site = site or ThisMachine()
    request = ScoringRequest(recipe.weight_bytes(False), False, workers, workers, workers)
    with open_pool(site, recipe, Planner(site.survey, request)) as pool:
        pool.fill()
        yield pool
