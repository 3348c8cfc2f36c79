"""How the toy estimator is scored and shown."""

from cellwright_models.gauge.plots import Line, Plot
from cellwright_models.gauge.presentation import Presentation, Scoring, Section


def summary(scores):
    yield f"A dip is a fall below {scores['threshold_v']:.2f} V."


def count_dips(job):
    return {log.name: int(job.start(job.gauge).feed(job.gauge.samples(log))["dip_count"][-1, 0]) for log in job.logs}


def count_lines(counts):
    return [f"{name} has {count} dips." for name, count in counts.items()]


def sections(shown):
    unit, x = shown.time
    yield Section(f"Dips: {shown.log.name}", plots=[Plot(unit, "Dips", [Line("so far", x, shown.columns["Dips / 1"])])])


PRESENTATION = Presentation(summary, scoring=Scoring("dips", count_dips, count_lines, dict), sections=sections)
