"""From a batch's scores to its verdicts, which go to the output and the report in one pass."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from core.detection.results import Result
from mithridate.destinations import Format, destination, write_results
from mithridate.tally import VerdictCount
from orchestration.progress import say
from orchestration.scoring.batches import Batch
from orchestration.scoring.outcomes import Outcomes


def deliver(batch: Batch, format: Format, output: Path | None, report: Path | None) -> Outcomes:
    outcomes, tally, page = Outcomes(), VerdictCount(batch.rule), None
    remarks = batch.remarks.messages
    provenance = batch.provenance() if report or format is not Format.TABLE else {}

    def results() -> Iterator[Result]:
        for document, scored in batch.scores:
            result = tally.add(batch.rule.judge(document.id, outcomes.add(scored)))
            if page:
                page.add(document, result)
            yield result

    with ExitStack() as stack:
        if report:
            from mithridate.report.writing import open_report

            file = stack.enter_context(destination(report))
            page = stack.enter_context(open_report(file, batch.rule, provenance))
        with destination(output) as file:
            write_results(results(), format, provenance, file)
        if page:
            page.finish(str(tally), remarks)
    for remark in [*remarks, str(tally)]:
        say(remark)
    return outcomes
