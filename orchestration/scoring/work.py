"""Scoring what is pending in a run's ledger, wherever the driver has Ray."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from actors import scoring
from core.detection.built_in import BuiltIn
from core.detection.loading import Saved, read_saved
from core.detection.method import Recipe
from core.detection.settings import TaskSettings
from core.detection.zero_shot import ZeroShot
from core.storage import remove
from orchestration.cluster.placement import GIB, Cluster, ScoringRequest
from orchestration.cluster.reservations import Planner
from orchestration.cluster.sites import Site
from orchestration.cluster.task_pool import TaskPool
from orchestration.progress import progress, say
from orchestration.run_files import SCORES_FILE
from orchestration.run_folder import RunFolder
from orchestration.scoring.fan_out import fan_out
from orchestration.scoring.ledger import LEDGER_FILE, Ledger, remove_ledger
from orchestration.scoring.outcomes import Outcomes
from orchestration.scoring.scores_file import read_outcomes, write_scores
from orchestration.scoring.segments import SEGMENTS_FOLDER, Segments, read_segments


class Work(BaseModel):
    zero_shot: ZeroShot | None
    detector: str | None  # its folder
    workers: int | None
    impatient: bool  # stop if it begins with nothing but failures
    as_table: bool  # end with scores.parquet, in place of the ledger

    @property
    def chunks(self) -> int:
        """Of one text's perturbations."""
        return self.zero_shot.count_chunks() if self.zero_shot else 0

    def request(self, recipe: Recipe, cluster: Cluster, texts: int) -> ScoringRequest:
        tasks = texts * max(self.chunks, 1)
        weights = recipe.weight_bytes(cluster.has_bf16)
        return ScoringRequest(weights, bool(cluster.gpus), texts, tasks, self.workers)


@contextmanager
def open_ledger(folder: Path) -> Iterator[Ledger]:
    """With whatever was scored elsewhere."""
    with closing(Ledger(folder / LEDGER_FILE)) as ledger:
        ledger.merge(read_segments(folder))
        yield ledger


def remove_progress(folder: Path) -> None:
    remove_ledger(folder)
    remove(folder / SEGMENTS_FOLDER)


@contextmanager
def open_pool(site: Site, recipe: Recipe, planner: Planner) -> Iterator[TaskPool[Any]]:
    _ = recipe.fingerprint  # worked out here once, not in every worker
    with site.session(planner.placement, recipe.model_names()) as locate:
        pool: TaskPool[Any] = TaskPool(planner, scoring.pack(recipe, locate))
        yield pool
        pool.close()  # after a failure, the seats go with the driver


def carry_out(work: Work, folder: RunFolder, site: Site) -> None:
    """Give every text a result. Earlier failures get another chance."""
    with open_ledger(folder.path) as ledger:
        ledger.forget_failures()
        done, total = ledger.count()
        if done < total:
            _score(work, folder, site, ledger)
        if not work.as_table:
            return
        assert work.zero_shot
        write_scores(folder.path / SCORES_FILE, ledger.results(), work.zero_shot)
    if not read_outcomes(folder.path / SCORES_FILE).mostly_failed:  # or they may be tried again
        remove_progress(folder.path)


def _score(work: Work, folder: RunFolder, site: Site, ledger: Ledger) -> None:
    recipe = work.zero_shot or read_saved(Path(site.locate(work.detector or "")))
    (done, total), cluster = ledger.count(), site.survey()
    request = work.request(recipe, cluster, total - done)
    planner = Planner(site.survey, request)
    bare = recipe.bare if isinstance(recipe, Saved) else recipe
    limits = bare.settings.tasks if isinstance(bare, ZeroShot) else TaskSettings()
    if not request.on_gpu:  # where time grows with the models
        seconds = limits.seconds * max(request.weight_bytes / GIB, 1)
        limits = limits.model_copy(update={"seconds": seconds})
    if bare is not recipe and isinstance(bare, ZeroShot):  # calibrated, a text is a single task
        limits = limits.model_copy(update={"seconds": limits.seconds * (1 + bare.count_chunks())})
    on = f"{'GPUs' if request.on_gpu else 'cores'}, {planner.placement.workers} at a time"
    say(f"Scoring {total - done:,} of {total:,} texts on {on} ({cluster}).")
    if isinstance(bare, ZeroShot | BuiltIn) and cluster.private:
        bare.fetch()  # once, with progress bars, and not in every worker

    outcomes = Outcomes()
    with open_pool(site, recipe, planner) as pool, progress("Scoring", total, done) as advance:
        segments = Segments(folder)
        try:
            results = fan_out(ledger.pending(), pool, limits, total - done, 1 + work.chunks)
            for position, result in results:
                segments.add(ledger.record(position, outcomes.add(result)))
                advance(1)
                if work.impatient and outcomes.texts < total:
                    outcomes.check_going()
        finally:
            segments.save()
