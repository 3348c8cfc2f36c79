"""`cellwright evaluate`"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cellwright.arguments import GaugeSource, LogSource, as_gauge, as_logs
from cellwright.output_files import writing
from cellwright.progress import Progress, silent
from cellwright.readers import NO_OPTIONS
from cellwright.report.page_file import claim_page
from cellwright.results import Evaluation
from cellwright_hil.bench import Bench
from cellwright_models.errors import InputError
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.presentation import Evaluating, Scoring
from cellwright_models.gauge.registry import registered, scorings
from cellwright_models.gauge.running_gauge import RunningGauge
from cellwright_models.logs.log import Log
from cellwright_models.logs.options import LogOptions
from cellwright_models.logs.runs import Run


def evaluate(
    gauge: GaugeSource,
    logs: LogSource | Sequence[LogSource],
    *,
    offset_ma: float = 50,
    report: str | Path | None = None,
    options: LogOptions = NO_OPTIONS,
    progress: Progress = silent,
) -> Evaluation:
    """Score the host build: SOC under each condition beside its baselines, and whatever else the gauge has."""
    with writing() as outputs:
        outputs.protect_gauge(gauge)
        outputs.protect_logs(logs)
        write_page = claim_page(outputs, report)
        _check_request(gauge := as_gauge(gauge), offset_ma)
        outputs.protect_logs(loaded := as_logs(logs, options, gauge.recipe.log))
        result = _evaluate(gauge, loaded, offset_ma, progress)
        write_page("evaluation", result, gauge, loaded)
    return result


def _is_of_a_pack(gauge: Gauge) -> bool:
    return any(each.as_cell for each in gauge.layout.estimators)


def _scorings(gauge: Gauge) -> list[Scoring[Any]]:
    return [each for each in scorings(gauge.layout.estimators) if not (each.needs_truth and _is_of_a_pack(gauge))]


def _check_request(gauge: Gauge, offset_ma: float) -> None:
    if not scorings(gauge.layout.estimators):
        raise InputError("evaluate has no protocol for this recipe. Score the gauge with `cellwright replay`.")
    if not _scorings(gauge):
        raise InputError("evaluate scores the gauge of one cell. Give the one that this was configured from.")
    if not 0 <= offset_ma < np.inf:
        raise InputError("--offset-ma must be 0 or more.")


def _evaluate(gauge: Gauge, logs: Sequence[Log], offset_ma: float, progress: Progress) -> Evaluation:
    chosen = _scorings(gauge)
    needs_truth, is_of_soc = any(each.needs_truth for each in chosen), any(each.is_of_soc for each in chosen)
    names, notes, runs, bases = [], list(_remarks(gauge, logs)), [], []
    for log in logs:
        truth = gauge.truth(log) if needs_truth or is_of_soc else None
        if truth and np.isfinite(truth.soc).any():
            # A run keeps its log in memory, so none is made unless it is wanted.
            runs += [Run(log, truth.soc)] * needs_truth
            bases += [truth.basis] * is_of_soc
        elif needs_truth:
            notes.append(f"{log.name}: left out, as it has no full charge and does not start near full")
            continue
        names.append(log.name)
    if needs_truth and not runs:
        raise InputError("no log has a full charge or starts near full, so true SOC is unknown.")

    scores = {each.key: each.empty() for each in scorings(registered().values())}
    with _host_builds(progress) as start:
        for each in chosen:
            scores[each.key] = each.score(Evaluating(gauge, logs, runs, start, offset_ma / 1000, progress, scores))
    return Evaluation(gauge.hash, names, notes, list(dict.fromkeys(bases)), scores)


def _remarks(gauge: Gauge, logs: Sequence[Log]) -> Iterator[str]:
    trained_on = {each["sha256"] for each in gauge.data}
    for log in logs:
        yield from (f"{log.name}: {remark}" for remark in gauge.remarks(log))
        if log.digest() in trained_on:
            yield f"{log.name}: the gauge was trained on it, so its score flatters"
    if _is_of_a_pack(gauge):
        yield "a pack's gauge is scored on its spread here, and on its SOC by a replay"


@contextmanager
def _host_builds(progress: Progress) -> Iterator[Callable[[Gauge], RunningGauge]]:
    """Each build is started once, and is reset whenever it is asked for again."""
    running: dict[object, RunningGauge] = {}

    def start(gauge: Gauge) -> RunningGauge:
        if (build := (gauge.hash, *gauge.sizes.items())) not in running:
            running[build] = connections.enter_context(Bench("host", progress=progress).connect(gauge))
        running[build].reset()
        return running[build]

    with ExitStack() as connections:
        yield start
