"""The report, written as results stream past."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TextIO

from core.detection.results import Result
from core.detection.verdicts import Rule
from core.texts.records import MAX_CHARACTERS, Document
from mithridate.report import charts, markup, wording
from mithridate.report.shading import shade

# A browser can't be given more. Flagged texts may take as much again, since they matter most.
MOST_SHOWN = 2_000
MOST_CHARACTERS = 2 * MAX_CHARACTERS
MOST_LISTED = 10_000
_IN_MEMORY = 64 << 20  # bytes, of what waits for the summary to be written above it

_TEMPLATES = markup.templates("mithridate.report")
_TEMPLATES.globals["headlines"] = wording.HEADLINES
_TEMPLATES.filters.update(percent=wording.percent, share=wording.share, prose=markup.prose)
STYLE = markup.asset(_TEMPLATES, "report.css")


@dataclass
class _Count:
    texts: int = 0
    flagged: int = 0

    def add(self, result: Result) -> None:
        self.texts += 1
        self.flagged += result.verdict == "machine"


class Report:
    def __init__(
        self,
        file: TextIO,
        rule: Rule,
        provenance: Mapping[str, Any],
        rows: IO[str],
        articles: IO[str],
    ) -> None:
        self._file, self._rule, self._provenance = file, rule, provenance
        self._rows, self._articles = rows, articles
        self._all, self._listed, self._shown = _Count(), _Count(), _Count()
        self._characters = 0

    def add(self, document: Document, result: Result) -> None:
        self._all.add(result)
        allowance = 2 if result.verdict == "machine" else 1
        if self._listed.texts >= allowance * MOST_LISTED:
            return
        self._listed.add(result)
        is_shown = (
            self._shown.texts < allowance * MOST_SHOWN
            and self._characters + len(document.text) <= allowance * MOST_CHARACTERS
        )
        _write(self._rows, "row.html", result=result, number=self._all.texts, is_shown=is_shown)
        if is_shown:
            self._shown.add(result)
            self._characters += len(document.text)
            self._write_article(document.text, result)

    def _write_article(self, text: str, result: Result) -> None:
        rule = self._rule
        weak = result.parts.get("weak_sentences", [])
        _write(
            self._articles,
            "article.html",
            result=result,
            number=self._all.texts,
            meaning=wording.meaning(result, rule),
            standing=charts.standing(result, rule),
            shading=shade(text, result, wording.is_suspicious(result, rule)),
            weak=[(text[each["start"] : each["end"]], each["entropy"]) for each in weak],
            perturbations=charts.perturbations(result),
        )

    def finish(self, summary: str, problems: Sequence[str]) -> None:
        """`problems` are with files that were left out."""
        page = _TEMPLATES.get_template("report.html").generate(
            style=STYLE,
            policy=markup.policy([STYLE]),
            rule=self._rule,
            provenance=self._provenance,
            today=date.today(),
            summary=summary,
            problems=problems,
            all=self._all,
            listed=self._listed,
            shown=self._shown,
            rows=_read_back(self._rows),
            articles=_read_back(self._articles),
        )
        self._file.writelines(page)


@contextmanager
def open_report(file: TextIO, rule: Rule, provenance: Mapping[str, Any]) -> Iterator[Report]:
    """`file` takes UTF-8, and gets nothing until `finish`."""
    with (
        SpooledTemporaryFile(_IN_MEMORY, "w+", encoding="utf-8") as rows,
        SpooledTemporaryFile(_IN_MEMORY, "w+", encoding="utf-8") as articles,
    ):
        yield Report(file, rule, provenance, rows, articles)


def _write(spool: IO[str], template: str, **values: Any) -> None:
    spool.write(_TEMPLATES.get_template(template).render(values))


def _read_back(spool: IO[str]) -> Iterator[str]:
    spool.seek(0)
    return iter(lambda: spool.read(1 << 20), "")
