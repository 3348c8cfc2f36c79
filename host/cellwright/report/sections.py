"""The sections of a page that no estimator owns. Each gives nothing if the gauge has nothing of its kind."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cellwright.report.plain_text import basis_lines
from cellwright_hil.profile import Profile, profile_gauge
from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.plots import Band, Bars, Line, Plot, Trace
from cellwright_models.gauge.presentation import Section, Shown
from cellwright_models.logs.log import Log
from cellwright_models.logs.truth import Basis
from cellwright_models.shortages import ShortageError


def _true_percent(shown: Shown) -> Floats:
    return 100 * shown.truth.soc if shown.truth else np.full(len(shown.log), np.nan)


def bases(shown: Shown) -> list[Basis]:
    """There is none if the log gives no true SOC."""
    return [shown.truth.basis] if shown.truth and np.isfinite(shown.truth.soc).any() else []


def soc(shown: Shown) -> Iterator[Section]:
    if (estimate := shown.columns.get("SOC / %")) is None:
        return
    (unit, x), bound, truth = shown.time, shown.columns.get("SOC Bound / %"), _true_percent(shown)
    levels: list[Trace] = [Line("truth", x, truth, "measurement"), Line("gauge", x, estimate)]
    differences: list[Trace] = [Line("gauge less truth", x, estimate - truth)]
    if bound is not None:
        levels.insert(0, Band("bound", x, (estimate - bound).clip(0), (estimate + bound).clip(max=100)))
        differences.insert(0, Band("bound", x, -bound, bound))
    plots, note = [Plot(unit, "SOC / %", levels)], "The log gives no true SOC."
    if np.isfinite(estimate - truth).any():
        usual_bound = 0 if bound is None else float(np.nanmedian(bound))
        reach = 2 * float(np.nanquantile(np.abs(estimate - truth), 0.999)) + usual_bound
        plots.append(Plot(unit, "Error / points", differences, reach))
        (note,) = basis_lines(bases(shown))
    yield Section(f"SOC: {shown.log.name}", note, plots=plots)


def error_rows(shown: Shown) -> Floats:
    """The error, true SOC and temperature of each row that has the first two."""
    truth = _true_percent(shown)
    rows = np.column_stack([shown.columns.get("SOC / %", np.nan) - truth, truth, shown.log.temperature_degc])
    return rows[np.isfinite(rows[:, 0])]


def errors(rows: Floats, used: Sequence[Basis]) -> Iterator[Section]:
    plots = []
    for title, values, step in (("Temperature / degC", rows[:, 2], 5), ("True SOC / %", rows[:, 1].clip(0, 99.9), 10)):
        if (known := np.isfinite(values)).any():
            bins, which = np.unique(values[known] // step, return_inverse=True)
            rmse = np.sqrt(np.bincount(which, rows[known, 0] ** 2) / np.bincount(which))
            plots.append(Plot(title, "RMSE / points", [Bars("RMSE", ((bins + 0.5) * step).tolist(), rmse)]))
    if plots:
        note = " ".join([f"Over {len(rows):,} samples.", *basis_lines(used)])
        yield Section("SOC error by temperature and by SOC", note, plots=plots)


def waveform(shown: Shown) -> Iterator[Section]:
    (unit, x), log, plots = shown.time, shown.log, []
    overlays = [each.presentation.overlays(shown) for each in shown.gauge.layout.estimators]
    for label, values in (("Voltage / V", log.voltage_v), ("Current / A", log.current_a)):
        if np.isfinite(values).any():
            added = (trace for each in overlays for trace in each.get(label, ()))
            plots.append(Plot(unit, label, [Line("measured", x, values, "measurement"), *added]))
    if plots:
        yield Section(f"Waveform: {log.name}", plots=plots)


def declared(shown: Shown) -> list[Section]:
    """The estimators' own, in update order. Those of one title become one."""
    by_title: dict[str, Section] = {}
    for estimator in shown.gauge.layout.estimators:
        for section in estimator.presentation.sections(shown):
            earlier = by_title.get(section.title)
            by_title[section.title] = replace(earlier, plots=[*earlier.plots, *section.plots]) if earlier else section
    return list(by_title.values())


def of_a_log(shown: Shown) -> list[Section]:
    return [*soc(shown), *declared(shown), *waveform(shown)]


def agreement(shown: Shown, reference: Estimates, deviation: dict[str, float], against: str) -> Section:
    theirs, (unit, x) = shown.gauge.columns(reference), shown.time
    differing = {label: value for label, value in deviation.items() if value}
    label = next(iter(differing or theirs))
    note = f"{len(deviation) - len(differing)} of {len(deviation)} outputs are identical on every sample."
    rows = [["Output", "Largest difference"], *([label, f"{value:g}"] for label, value in differing.items())]
    plots = [
        Plot(unit, label, [Line(against, x, theirs[label], "measurement"), Line("board", x, shown.columns[label])]),
        Plot(unit, "Difference", [Line("difference", x, shown.columns[label] - theirs[label])]),
    ]
    return Section(f"The board against {against}", note, rows if differing else (), plots=plots)


def cost(gauge: Gauge, log: Log, cpu: str, found: Profile | None = None) -> Section:
    try:
        found = found or profile_gauge(gauge, gauge.samples(log.until(2000)), cpu)
    except ShortageError:
        raise
    except InputError as error:
        return Section("Flash, RAM and instructions", f"Not counted: {error}")
    figures = (found.flash_bytes, found.ram_bytes, found.instructions, found.most_instructions)
    header = ["CPU", "Flash / B", "RAM with stack / B", "Instructions, median", "At most"]
    note = "One update, built with -O2 and counted in an emulator over the log's first samples."
    note += "".join(f" {each[0].upper()}{each[1:]}." for each in found.notes)
    return Section("Flash, RAM and instructions", note, [header, [found.cpu, *(f"{each:,}" for each in figures)]])


def hashes(gauge: Gauge, logs: Sequence[tuple[str, str]], firmware: str | None = None) -> Section:
    rows = [["Gauge", gauge.recipe.cell.name, gauge.hash], *([["Firmware", "The image", firmware]] if firmware else [])]
    rows += [["Scored on", *each] for each in logs] + [
        ["Trained on", each["name"], each["sha256"]] for each in gauge.data
    ]
    return Section("Hashes", "A log's is the SHA-256 of its readings.", [["", "Name", "Hash"], *rows])
