"""Each command's page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellwright.report import plain_text, sections
from cellwright.report.html import Page
from cellwright.results import Evaluation, Reproduction
from cellwright_hil.profile import Profile
from cellwright_hil.verdict import Verdict
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.plots import Bars, Plot
from cellwright_models.gauge.presentation import Section, Shown
from cellwright_models.logs.log import Log

MOST_PLOTTED, MOST_POOLED, USUAL_CPU = 3, 50, "cortex-m4"


def _of_logs(gauge: Gauge, logs: Sequence[Log]) -> list[Section]:
    """From the Python reference. Logs from all over the list are pooled, and a few of those are plotted."""
    pooled = range(0, len(logs), len(logs) // MOST_POOLED + 1)
    plotted, parts, rows = pooled[:: -(-len(pooled) // MOST_PLOTTED) or 1], [], [np.zeros((0, 3))]
    bases = []
    for number in pooled:
        roomy = gauge.with_room_for(log := logs[number])
        shown = Shown(roomy, log, roomy.run(roomy.samples(log)))
        rows.append(sections.error_rows(shown))
        bases += sections.bases(shown)
        parts += sections.of_a_log(shown) if number in plotted else []
    costs = [sections.cost(gauge.with_room_for(log), log, USUAL_CPU) for log in logs[:1]]
    return [*sections.errors(np.vstack(rows), bases), *parts, *costs]


def training(gauge: Gauge, logs: Sequence[Log], folder: Path | None) -> Page:
    """The logs of a pack are by now those of its mean cell, so they are shown without the pack's settings."""
    kept = (each.name for each in gauge.layout.estimators if not each.as_cell)
    of_a_cell = replace(gauge, models={name: gauge.models[name] for name in kept})
    parts = [
        Section("Scores on data held out", lines=list(plain_text.training(gauge, folder).lines)),
        *_of_logs(of_a_cell, logs),
    ]
    summary = [
        f"It has {', '.join(gauge.models)}, from {len(logs)} log{'s' * (len(logs) != 1)}.",
        "The plots are of logs that it was trained on, so they flatter. Evaluate it on others.",
    ]
    return Page(f"Trained gauge {gauge.hash}", None, summary, [*parts, sections.hashes(gauge, ())])


def evaluation(result: Evaluation, gauge: Gauge, logs: Sequence[Log]) -> Page:
    first, *lines = plain_text.evaluation(result).lines
    hashes = sections.hashes(gauge, [(log.name, log.digest()) for log in logs])
    return Page(
        first,
        None,
        [*plain_text.headlines(result), *result.notes[:5]],
        [Section("Scores", lines=lines), *_of_logs(gauge, logs), hashes],
    )


def replay(
    verdict: Verdict, gauge: Gauge, log: Log, cpu: str, profile: Profile | None = None, remarks: Sequence[str] = ()
) -> Page:
    heading, *lines = plain_text.replay(verdict).lines
    shown = Shown(gauge, log, verdict.estimates)
    parts = [
        Section("Result", lines=lines),
        *sections.soc(shown),
        *sections.errors(sections.error_rows(shown), sections.bases(shown)),
        sections.agreement(shown, verdict.reference, verdict.deviation, verdict.against),
        *sections.waveform(shown),
        *sections.declared(shown),
        sections.cost(gauge, log, USUAL_CPU if cpu in ("host", "") else cpu, profile),
        sections.hashes(gauge, [(log.name, log.digest())], verdict.firmware_sha256),
    ]
    agreed = f"The board agrees with {verdict.against}, and meets every gate that was set."
    if not remarks and log.digest() in {each["sha256"] for each in gauge.data}:
        remarks = ["The gauge was trained on this log, so its errors flatter."]
    return Page(heading, verdict.passed, [*(verdict.failures or [agreed]), *remarks], parts)


def reproduction(result: Reproduction) -> Page:
    parts = []
    for each in result.tables.values():
        column = next(iter(next(iter(each.rows.values()), {})), None)
        values = {name: row[column] for name, row in each.rows.items() if column in row and np.isfinite(row[column])}
        plots = (
            [Plot("", str(column), [Bars("", list(values), np.array(list(values.values())))])]
            if len(values) > 1
            else []
        )
        parts.append(Section(each.title, table=plain_text.result_rows(each), plots=plots))
    return Page(result.paper, None, [*result.notes, *plain_text.basis_lines(result.bases)], parts)
