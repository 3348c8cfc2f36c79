"""`cellwright run`"""

from pathlib import Path

from cellwright import event_files
from cellwright.arguments import GaugeSource, LogSource, as_gauge, as_log
from cellwright.estimate_files import ESTIMATES, estimate_columns, write_estimates
from cellwright.output_files import writing
from cellwright.readers import NO_OPTIONS
from cellwright.results import Run
from cellwright_models.gauge import score_estimates
from cellwright_models.gauge.events import events_raised
from cellwright_models.logs.options import LogOptions


def run(
    gauge: GaugeSource, log: LogSource, output: str | Path | None = None, *, options: LogOptions = NO_OPTIONS
) -> Run:
    """The Python reference's estimates, also written to `output`: a CSV file, or if it ends in .cwe, an event log."""
    as_events = output is not None and Path(output).suffix.lower() == event_files.SUFFIX
    with writing() as outputs:
        outputs.protect_gauge(gauge)
        outputs.protect_logs(log)
        staged = outputs.file(output, ESTIMATES)
        gauge = as_gauge(gauge)
        if as_events:
            event_files.check_raises_events(gauge)
        outputs.protect_logs(log := as_log(log, options, gauge.recipe.log))
        gauge = gauge.with_room_for(log)
        estimates = gauge.run(samples := gauge.samples(log))
        columns = estimate_columns(gauge, log, estimates)
        if staged and as_events:
            staged.write(event_files.event_log_of(gauge, samples, estimates))
        elif staged:
            write_estimates(columns, staged)
        accuracy = score_estimates(estimates, gauge.truth(log))
        return Run(log, columns, gauge.remarks(log), events_raised(estimates), accuracy)
