"""scores.parquet: a row for each text, and in its metadata what made the scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from core.detection.results import Scored
from core.detection.settings import SINGLE_PASS
from core.detection.zero_shot import ZeroShot
from core.errors import InputError
from core.storage import atomically
from core.texts.records import Document
from orchestration.parquet_rows import stamped, storable, write_rows
from orchestration.scoring.outcomes import Outcomes

_NUMBER = pa.float64()
_SENTENCE = pa.struct(
    {"start": pa.int64(), "end": pa.int64(), "entropy": _NUMBER, "text": pa.string()}
)


def _schema(method: str) -> pa.Schema:
    columns = {"id": pa.string(), "score": _NUMBER, "words": pa.int64()}
    columns["notes"] = pa.list_(pa.string())
    if method in SINGLE_PASS:
        names = [name for name in SINGLE_PASS if name != "binoculars" or name == method]
        return pa.schema(columns | dict.fromkeys(names, _NUMBER))
    columns |= {"perturbations": pa.int64(), "standard_error": _NUMBER, "preferred": _NUMBER}
    for name in ("quality", "density") if method == "d3m" else ("quality",):
        columns |= {f"tau_{name}": _NUMBER, name: _NUMBER, f"perturbed_{name}": pa.list_(_NUMBER)}
    if method == "d3m":
        columns["weak_sentences"] = pa.list_(_SENTENCE)
    return pa.schema(columns)


def _row(id_: str, scored: Scored) -> dict[str, Any]:
    notes = [*filter(None, [scored.doubt]), *scored.notes]
    return {"id": storable(id_)} | vars(scored) | {"notes": notes} | scored.parts


def write_scores(path: Path, results: Iterator[tuple[Document, Scored]], recipe: ZeroShot) -> None:
    maker = {"fingerprint": recipe.fingerprint} | recipe.model_dump()
    schema, outcomes = stamped(_schema(recipe.method), maker), Outcomes()
    with atomically(path) as draft, parquet.ParquetWriter(draft, schema) as writer:
        write_rows(writer, (_row(each.id, outcomes.add(scored)) for each, scored in results))
        writer.add_key_value_metadata({"outcomes": outcomes.model_dump_json()})


def read_outcomes(path: Path) -> Outcomes:
    try:
        return Outcomes.model_validate_json(parquet.read_metadata(path).metadata[b"outcomes"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or was changed. Start a new run.") from None
