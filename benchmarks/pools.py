"""A fan-out's workers, ready before the clock starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from core.detection.method import Recipe
from orchestration.placement import Scoring
from orchestration.reservations import Planner
from orchestration.scoring_work import open_pool
from orchestration.sites import Site, ThisMachine
from orchestration.task_pool import TaskPool


@contextmanager
def ready_pool(recipe: Recipe, workers: int, site: Site | None = None) -> Iterator[TaskPool[Any]]:
    site = site or ThisMachine()
    request = Scoring(recipe.weight_bytes(False), False, workers, workers, workers)
    with open_pool(site, recipe, Planner(site.survey, request)) as pool:
        pool.fill()
        yield pool
