"""The options that every long command shares."""

from pathlib import Path
from typing import Annotated

from typer import Option

# Not a Path, which would turn a URI's two slashes into one.
Out = Annotated[
    str | None, Option(help="A folder, or a URI such as s3://bucket/run. Default: under runs/.")
]
Preset = Annotated[str | None, Option(help="cpu, gpu or paper. Default: by hardware.")]
Config = Annotated[Path | None, Option(help="A TOML file that overrides the preset.")]
Resume = Annotated[
    bool, Option("--resume", help="Continue the run in --out, or attach again to its job.")
]
ClusterFile = Annotated[Path | None, Option(help="Run on the cluster that this file starts.")]
TextColumn = Annotated[str | None, Option(help="A table's column of texts. Default: text.")]
LabelColumn = Annotated[str | None, Option(help="Its column of labels. Default: label.")]
IdColumn = Annotated[str | None, Option(help="Its column of ids. Default: id.")]
Encoding = Annotated[str | None, Option(help="Of text files, such as cp1252. Default: UTF-8.")]
Local = Annotated[bool, Option("--local", help="Run on this machine, even beside a cluster.")]
