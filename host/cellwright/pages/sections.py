"""The sections of a page. Each gives nothing if the gauge has nothing of its kind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellwright.pages.page import Section
from cellwright.pages.plots import BLACK, ORANGE, band, bars, dots, line, plot
from cellwright.scoring.spread import alarms
from cellwright_hil.profile import Profile, profile_gauge
from cellwright_models.arrays import Floats
from cellwright_models.capacity.cycles import find_cycles
from cellwright_models.errors import InputError
from cellwright_models.estimator import Estimates
from cellwright_models.gauge import Gauge
from cellwright_models.log import Log
from cellwright_models.shortages import ShortageError


@dataclass(frozen=True)
class Shown:
    gauge: Gauge
    log: Log
    estimates: Estimates

    @cached_property
    def columns(self) -> dict[str, Floats]:
        return self.gauge.columns(self.estimates)

    @cached_property
    def truth(self) -> Floats:
        return 100 * self.gauge.true_soc(self.log)

    @cached_property
    def time(self) -> tuple[str, Floats]:
        unit, seconds = ("Days", 86_400) if np.ptp(self.log.time_s) > 4 * 86_400 else ("Hours", 3600)
        return unit, (self.log.time_s - self.log.time_s[0]) / seconds


def soc(shown: Shown) -> Iterator[Section]:
    if (estimate := shown.columns.get("SOC / %")) is None:
        return
    (unit, x), bound, truth = shown.time, shown.columns.get("SOC Bound / %"), shown.truth
    around = (
        ([], [])
        if bound is None
        else (
            band("bound", x, (estimate - bound).clip(0), (estimate + bound).clip(max=100)),
            band("bound", x, -bound, bound),
        )
    )
    plots = [plot(unit, "SOC / %", *around[0], line("truth", x, truth, BLACK), line("gauge", x, estimate))]
    if np.isfinite(estimate - truth).any():
        reach = 2 * float(np.nanquantile(np.abs(estimate - truth), 0.999)) + (
            0 if bound is None else np.nanmedian(bound)
        )
        plots.append(
            plot(unit, "Error / points", *around[1], line("gauge less truth", x, estimate - truth), reach=reach)
        )
    yield Section(f"SOC: {shown.log.name}", "" if plots[1:] else "The log gives no true SOC.", plots=plots)


def error_rows(shown: Shown) -> Floats:
    """The error, true SOC and temperature of each row that has the first two."""
    rows = np.column_stack(
        [shown.columns.get("SOC / %", np.nan) - shown.truth, shown.truth, shown.log.temperature_degc]
    )
    return rows[np.isfinite(rows[:, 0])]


def errors(rows: Floats) -> Iterator[Section]:
    plots = []
    for title, values, step in (("Temperature / degC", rows[:, 2], 5), ("True SOC / %", rows[:, 1].clip(0, 99.9), 10)):
        if (known := np.isfinite(values)).any():
            bins, which = np.unique(values[known] // step, return_inverse=True)
            rmse = np.sqrt(np.bincount(which, rows[known, 0] ** 2) / np.bincount(which))
            plots.append(plot(title, "RMSE / points", bars("RMSE", ((bins + 0.5) * step).tolist(), rmse)))
    yield from [Section("SOC error by temperature and by SOC", f"Over {len(rows):,} samples.", plots=plots)] * bool(
        plots
    )


def waveform(shown: Shown) -> Iterator[Section]:
    (unit, x), log, columns = shown.time, shown.log, shown.columns
    plots = []
    for name, symbol, values in (("Voltage", "V", log.voltage_v), ("Current", "A", log.current_a)):
        raised = np.flatnonzero(columns.get(f"{name} Event / 1", ()))
        traces = [line("measured", x, values, BLACK), *[dots("events", x[raised], values[raised])] * bool(len(raised))]
        if "qgan" in shown.gauge.models and name == "Voltage":
            traces.append(line("model", x, columns["Model Voltage / V"]))
        elif "qgan" in shown.gauge.models:
            traces += band("allowed", x, -columns["Discharge Limit / A"], columns["Charge Limit / A"])
        plots += [plot(unit, f"{name} / {symbol}", *traces)] * bool(np.isfinite(values).any())
    yield from [Section(f"Waveform: {log.name}", plots=plots)] * bool(plots)


def fade(shown: Shown) -> Iterator[Section]:
    if (capacity := shown.columns.get("Capacity / Ah")) is None or np.isnan(capacity).all():
        return
    (unit, x), columns, traces = shown.time, shown.columns, [line("gauge", shown.time[1], capacity)]
    if model := shown.gauge.models.get("capacity"):
        cycles, bound = (
            find_cycles(shown.gauge.as_cell(shown.log), model.parameters.cell),
            columns["Capacity Bound / Ah"],
        )
        measured = x[[each.discharge.stop - 1 for each in cycles]], np.array([each.capacity_ah for each in cycles])
        traces = [
            *band("bound", x, capacity - bound, capacity + bound),
            *traces,
            dots("full discharges", *measured, BLACK),
        ]
    plots = [plot(unit, "Capacity / Ah", *traces)]
    if np.isfinite(left := columns.get("Remaining Life / cycles", np.array([np.nan]))).any():
        ends = (columns[f"Remaining Life {end} / cycles"] for end in ("Low", "High"))
        plots.append(plot(unit, "Cycles left", *band("interval", x, next(ends), next(ends)), line("gauge", x, left)))
    yield Section(f"Capacity fade: {shown.log.name}", plots=plots)


def forecast(shown: Shown) -> Iterator[Section]:
    if (model := shown.gauge.models.get("spread")) is None:
        return
    (unit, x), hourly = shown.time, shown.columns["Hourly Spread / mV"]
    middle, low, high = (
        np.where((each := shown.estimates[f"forecast{part}_100uV"]) < 0, np.nan, each / 10)
        for part in ("", "_low", "_high")
    )
    later, hours = x + (1 if unit == "Days" else 24), np.arange(1.0, middle.shape[1] + 1)
    limit = line(
        "limit",
        x[[0, -1]],
        np.full(2, model.parameters.limit / 10),
        ORANGE,
        visible=True if np.fmax.reduce(hourly) > model.parameters.limit / 30 else "legendonly",
    )
    plots = [
        plot(
            unit,
            "Spread / mV",
            *band("90 % interval", later, low[:, -1], high[:, -1]),
            line("hourly", x, hourly, BLACK),
            line("a day ahead", later, middle[:, -1]),
            limit,
        )
    ]
    for row in np.flatnonzero(np.isfinite(middle[:, 0]))[-1:]:
        plots.append(
            plot(
                "Hours after the last forecast",
                "Spread / mV",
                *band("90 % interval", hours, low[row], high[row]),
                line("forecast", hours, middle[row]),
            )
        )
    found = [[f"{each['day']:.1f}", each["what"]] for each in alarms(shown.log, shown.estimates)]
    note = f"{len(found) or 'No'} alarm{'s' * (len(found) != 1)}" + ", of which these are the first." * (
        len(found) > 20
    )
    yield Section(f"Spread: {shown.log.name}", note, [["Day", "Alarm"], *found[:20]] if found else (), plots=plots)


def of_a_log(shown: Shown) -> list[Section]:
    return [section for part in (soc, fade, forecast, waveform) for section in part(shown)]


def agreement(shown: Shown, reference: Estimates, deviation: dict[str, float], against: str) -> Section:
    theirs, (unit, x) = shown.gauge.columns(reference), shown.time
    differing = {label: value for label, value in deviation.items() if value}
    label = next(iter(differing or theirs))
    note = f"{len(deviation) - len(differing)} of {len(deviation)} outputs are identical on every sample."
    rows = [["Output", "Largest difference"], *([label, f"{value:g}"] for label, value in differing.items())]
    plots = [
        plot(unit, label, line(against, x, theirs[label], BLACK), line("board", x, shown.columns[label])),
        plot(unit, "Difference", line("difference", x, shown.columns[label] - theirs[label])),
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
