"""Makes a log of a table whose header has been found."""

import numpy as np

from cellwright.readers.cells import Cells, load_cells
from cellwright.readers.columns import Column
from cellwright.readers.formats import MONTH_TO_SECOND, PLAIN
from cellwright.readers.header import Header
from cellwright.readers.quantities import QUANTITIES, key_of
from cellwright.readers.repairs import mend_readings, mend_time, runs_backward, typical
from cellwright.readers.sign import settle_sign
from cellwright.readers.times import month_to_second, parse_times
from cellwright.readers.units import assume_time_unit, assume_unit, conversion, epoch_unit, our_unit
from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError
from cellwright_models.log import Log
from cellwright_models.log_options import LogOptions

CLOCK_ROWS = 300
DISCHARGING, CHARGING = r"(?i)^\s*d\s*$|dch|dis", r"(?i)^\s*c\s*$|ch"
MAIN = ("voltage", "current", "temperature")


def table_log(name: str, header: Header, options: LogOptions) -> Log:
    return _Reading(header, options).log(name)


class _Reading:
    def __init__(self, header: Header, options: LogOptions) -> None:
        self.binding, self.options, self.hints = header.binding, options, header.hints
        self.format, self.notes = header.binding.format, list[str]()
        self.origin = {"format": self.format.name}
        self.cells: Cells = load_cells(header, options.decimal or header.hints.decimal, self.notes)

    def log(self, name: str) -> Log:
        time_s, started_s = self._time()
        values: dict[str, Floats] = {}
        for quantity, column in sorted(self.binding.columns.items(), key=lambda pair: pair[0] != "voltage"):
            if QUANTITIES[quantity].units and quantity != "time":
                self._add(values, quantity, column, self.cells.numbers[column.index])
        if cells := self.binding.cells:
            self._add(
                values, "cell_voltages", cells[0], np.column_stack([self.cells.numbers[each.index] for each in cells])
            )
            self.origin["cell_voltages"] = f"{len(cells)} columns, {cells[0].header!r} to {cells[-1].header!r}"
        self._apply_direction(values)

        if runs_backward(time_s):
            time_s, values = time_s[::-1], {quantity: each[::-1] for quantity, each in values.items()}
            self.notes.append("the rows, which were newest first, reversed")
        time_s, unplaced = mend_time(time_s, [values[each] for each in MAIN if each in values], self.notes)
        if len(time_s) > 1 and time_s[0] == time_s[-1]:
            raise InputError(
                f"time never advances: column {self.binding.columns['time'].header!r} has one value in all "
                f"{len(time_s):,} rows. A spreadsheet may have rounded it, as in 1.70000E+12. Export the log again "
                "with every digit, or name another column with --column time=NAME."
            )
        if unplaced is not None:
            values = {quantity: np.where(unplaced, np.nan, each.T).T for quantity, each in values.items()}
        if started_s is None:
            # The time is itself a wall clock.
            time_s, started_s = (time_s - time_s[0]).round(6), float(time_s[0])

        self._derive(values)
        missing = np.broadcast_to(np.nan, len(time_s))
        voltage_v, current_a, temperature_degc = (values.pop(each, missing) for each in MAIN)
        if self._positive(time_s, voltage_v, current_a) == "discharge":
            current_a = np.subtract(0, current_a, out=current_a if current_a.flags.writeable else None)
        _join_counters(values, current_a)
        started_s = None if np.isnan(started_s) else started_s
        return Log(
            name,
            time_s,
            voltage_v,
            current_a,
            temperature_degc,
            None,
            tuple(self.notes),
            values,
            self.origin,
            started_s,
        )

    def _stated_unit(self, quantity: str, column: Column) -> str | None:
        return self.options.units.get(quantity) or column.unit or self.hints.units.get(quantity)

    def _time(self) -> tuple[Floats, float | None]:
        """Seconds, and when 0 was: NaN if that is unknown, and None if they are dates already."""
        column, date = self.binding.columns["time"], self.binding.columns.get("date")
        order = self.options.date_order or self.hints.date_order
        self.origin["time"] = repr(column.header)
        if column.index in self.cells.texts:
            day = self.cells.texts[date.index] if date and self.format is PLAIN else None
            times = parse_times(self.cells.texts[column.index], order, day)
            seconds, is_date = times.seconds, times.is_date
        else:
            raw = self.cells.numbers[column.index]
            unit = self._stated_unit("time", column) or self.format.units.get(
                "time", "?" if self.format is PLAIN else "s"
            )
            if unit == "?":
                unit = assume_time_unit(column.header, raw, self._wall_clock(order), self.format is PLAIN)
                self.notes.append(f"{column.header!r} states no unit, and is taken to be in {unit}")
            self.origin["time"] += f" in {unit}"
            if key_of(unit) == MONTH_TO_SECOND:
                seconds, is_date = month_to_second(raw), True
            else:
                factor = conversion("time", column.header, unit)[0]
                seconds = np.multiply(raw, factor, out=raw) if factor != 1 else raw
                is_date = epoch_unit(seconds) == "s"
        if np.isnan(seconds[0]) and np.isnan(seconds).all():
            raise InputError(f"the log is empty: no row of {column.header!r} holds a time.")
        clock_s = None if is_date else self._wall_clock(order)
        return seconds, None if is_date else np.nan if clock_s is None else float(clock_s[0] - seconds[0])

    def _wall_clock(self, order: str | None) -> Floats | None:
        """For the first rows, if the table has a readable one beside its time."""
        if date := self.binding.columns.get("date"):
            try:
                return parse_times(self.cells.texts[date.index].head(CLOCK_ROWS), order).seconds
            except InputError:
                return None
        return None

    def _add(self, values: dict[str, Floats], quantity: str, column: Column, raw: Floats) -> None:
        if np.isnan(raw.flat[0]) and np.isnan(raw).all():
            if quantity in ("voltage", "current"):
                raise InputError(f"column {column.header!r} holds no number.")
            return
        unit = self._stated_unit(quantity, column)
        if unit is None and self.format is PLAIN:
            unit = assume_unit(
                quantity, column.header, raw, typical(values["voltage"]) if "voltage" in values else np.inf
            )
            if quantity in MAIN:
                self.notes.append(f"{column.header!r} states no unit, and is taken to be in {_shown(unit)}")
        unit = unit or our_unit(quantity)
        if (
            quantity not in MAIN
            and quantity not in self.options.units
            and key_of(unit) not in QUANTITIES[quantity].units
        ):
            self.notes.append(f"{column.header!r} left out, as its unit is unknown")
            return
        if quantity in ("cycle", "step") and (raw[:1000] % 1 > 0).any():
            self.notes.append(f"{column.header!r} left out, as it is not whole numbers")
            return
        mended = mend_readings(quantity, raw, *conversion(quantity, column.header, unit), self.notes)
        if quantity in MAIN and np.isnan(typical(mended)) and np.isnan(mended).all():
            if quantity != "temperature":
                raise InputError(
                    f"no value of {column.header!r} is possible in {_shown(unit)}. "
                    f"Name its unit with --unit {quantity}=UNIT."
                )
            return
        values[quantity] = (mended == 1) + 0 * mended if quantity == "charging" else mended
        self.origin[quantity] = repr(column.header) + f" in {_shown(unit)}" * (unit != "1")

    def _apply_direction(self, values: dict[str, Floats]) -> None:
        """Some cyclers give the current's size alone, and its direction in words."""
        column, current_a = self.binding.columns.get("direction"), values.get("current")
        if column is None or current_a is None:
            return
        words = self.cells.texts[column.index]
        discharging = words.str.contains(DISCHARGING).fill_null(False).to_numpy()
        charging = words.str.contains(CHARGING).fill_null(False).to_numpy() & ~discharging
        if np.nansum(current_a[discharging]) > 0 and np.nansum(current_a[charging]) >= 0:
            values["current"] = np.where(discharging, 0 - current_a, current_a)
            self.origin["direction"] = repr(column.header)

    def _derive(self, values: dict[str, Floats]) -> None:
        """Fill in what the table gives only indirectly."""
        if "voltage" not in values and "cell_voltages" in values:
            values["voltage"], self.origin["voltage"] = values["cell_voltages"].sum(axis=1), "the sum of the cells"
        if "temperature" in values:
            return
        if {"lowest_temperature", "highest_temperature"} <= values.keys():
            values["temperature"] = (values["lowest_temperature"] + values["highest_temperature"]) / 2
            self.origin["temperature"] = "midway between the lowest and the highest"
        elif "ambient_temperature" in values:
            values["temperature"] = values["ambient_temperature"]
            self.notes.append("the ambient temperature stands in for the cell's")

    def _positive(self, time_s: Floats, voltage_v: Floats, current_a: Floats) -> str:
        if "direction" in self.origin:
            positive = settle_sign(time_s, voltage_v, current_a, "charge", "its direction column", self.notes)
        elif self.options.positive:
            positive = self.options.positive
        else:
            source = "the recipe" if self.hints.positive else self.format.name
            positive = settle_sign(
                time_s, voltage_v, current_a, self.hints.positive or self.format.positive, source, self.notes
            )
        self.origin["sign"] = f"positive current {positive}s in the file"
        return positive


def _shown(unit: str) -> str:
    return {"v": "V", "mv": "mV", "a": "A", "ma": "mA", "ah": "Ah", "mah": "mAh", "c": "degC", "degc": "degC"}.get(
        unit, unit
    )


def _join_counters(values: dict[str, Floats], current_a: Floats) -> None:
    """Make `net_capacity` of the instrument's one-way counters, which start again at each step or cycle."""
    counters = {
        each: values.pop(each) for each in ("charge_capacity", "discharge_capacity", "step_capacity") if each in values
    }
    gains = {}
    for quantity, counter_ah in counters.items():
        change_ah = np.diff(counter_ah, prepend=counter_ah[0])
        restarted = change_ah < 0
        if "step" in values and quantity == "step_capacity":
            restarted |= np.abs(np.diff(values["step"], prepend=values["step"][0])) > 0
        gains[quantity] = np.nan_to_num(np.where(restarted, counter_ah, change_ah))
    if "step_capacity" in gains:
        values.setdefault("net_capacity", np.cumsum(gains["step_capacity"] * np.nan_to_num(np.sign(current_a))))
    elif len(gains) == 2:
        values.setdefault("net_capacity", np.cumsum(gains["charge_capacity"] - gains["discharge_capacity"]))
