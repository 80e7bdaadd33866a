"""The options that choose a way of scoring, shared by `d3m_run` and `detect`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from core.detection.settings import METHODS
from core.errors import InputError
from orchestration.placement import Cluster

if TYPE_CHECKING:
    from core.detection.trained import Trained
    from core.detection.zero_shot import ZeroShot

Inputs = Annotated[list[Path], Argument(help="Text files, tables, or - for standard input.")]
Method = Annotated[str | None, Option(help=f"One of {', '.join(METHODS)}.")]
Scorer = Annotated[str | None, Option(help="A causal model: its name on the hub, or a folder.")]
Performer = Annotated[str | None, Option(help="The scorer's twin, for binoculars.")]
Filler = Annotated[str | None, Option(help="A T5, for d3m and detectgpt.")]
Perturbations = Annotated[int | None, Option(help="For each text. Default: 100.")]


@dataclass(frozen=True)
class Choice:
    """What the user asked for. When resuming, None means as before."""

    model: Path | None = None
    method: str | None = None
    preset: str | None = None
    config: Path | None = None
    scorer: str | None = None
    performer: str | None = None
    filler: str | None = None
    perturbations: int | None = None

    def recipe(
        self, before: "ZeroShot | None" = None, cluster: Cluster | None = None
    ) -> "ZeroShot | Trained":
        # Imported here so that --help needs no torch.
        from core.detection.trained import Trained
        from core.detection.zero_shot import ZeroShot, preset_for
        from core.models.hub import quieten

        quieten()
        if self.model:
            given = [name for name, value in vars(self).items() if value is not None]
            if given != ["model"]:
                raise InputError(f"--{given[1]} doesn't apply to a trained --model. Drop one.")
            return Trained(self.model)
        overrides: dict[str, dict[str, Any]] = {"scorer": {}, "filler": {}, "perturbations": {}}
        for section, name, value in (
            ("scorer", "model", self.scorer),
            ("scorer", "performer", self.performer),
            ("filler", "model", self.filler),
            ("perturbations", "count", self.perturbations),
        ):
            if value is not None:
                overrides[section][name] = value
        method = self.method or (before.method if before else "d3m")
        preset = self.preset
        if cluster and not (preset or before):
            preset = preset_for(cluster.gpu_sizes, cluster.has_bf16)
        return ZeroShot.choose(method, preset, self.config, overrides, before)
