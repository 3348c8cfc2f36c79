"""What goes wrong around a gauge: bad readings, odd intervals, sleeps, reboots, and values that are set or restored."""

import random
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from cellwright_hil.faults import CHANNELS, FAULTS, with_faults
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import Saved
from cellwright_models.logs.samples import MISSING, READING_LIMIT, TICK_PERIOD, Samples
from scripts.mutants.sources import mutated_files, without_comments
from scripts.replays.records import encode_record
from scripts.replays.steps import Call, Step, step

LARGEST = -1 - MISSING
EXTREMES = (MISSING, MISSING, LARGEST, READING_LIMIT, -READING_LIMIT, 0, 0)
SLEEPS_S = (1, 30, 1799, 1800, 7200, 86_400, 7 * 86_400, 2**24, TICK_PERIOD - 2, TICK_PERIOD - 1)
STEPS_BACK_MS = (0, 0, LARGEST, TICK_PERIOD - 1)
CELL_LIMITS_100UV = (0, 15_000, 22_000, 49_000, 2**16 - 1)


class Hostility:
    """Half of its values are within 1 of a number in the gauge's parameters or in its C, where a comparison turns."""

    def __init__(self, gauge: Gauge, lot: random.Random) -> None:
        self.gauge, self.lot = gauge, lot
        texts = (
            without_comments(path.read_text(encoding="utf-8"))
            for path in mutated_files()
            if path.stem.split("_")[1] in gauge.models
        )
        self._literals = sorted({int(each) for text in texts for each in re.findall(r"\b\d{3,10}\b", text)})
        self._parameters = sorted({each for model in gauge.models.values() for each in _named(model.parameters)})

    def spoil(self, samples: Samples) -> Samples:
        lot, rows = self.lot, len(samples)
        if lot.random() < 0.25:
            channels = [name for name, each in CHANNELS.items() if each in samples.readings]
            samples = with_faults(samples, [f"{lot.choice(channels)}:{lot.choice(list(FAULTS))}" for _ in range(3)])
        readings = {name: each.copy() for name, each in samples.readings.items()}
        intervals_ms = np.diff(samples.time_ms, prepend=0)
        for _ in range(int(rows * lot.choice((0, 0, 0.005, 0.02, 0.1, 0.3)))):
            start, name = lot.randrange(rows), lot.choice([*readings, "time_ms"])
            stretch = slice(start, start + lot.choice((1, 1, 1, 2, 5, 20)))
            if name == "time_ms":
                intervals_ms[stretch] = abs(self._near(lot.choice((lot.choice(STEPS_BACK_MS), self._threshold("ms")))))
            elif readings[name].ndim > 1:
                cell = lot.randrange(readings[name].shape[1])
                readings[name][stretch, cell] = self._near(lot.choice(CELL_LIMITS_100UV)) % 2**16
            else:
                readings[name][stretch] = self._reading(name, int(readings[name][start]))
        if lot.random() < 0.1:
            stuck, start = readings[lot.choice(list(readings))], lot.randrange(rows)
            stuck[start : start + 200] = stuck[start]
        return Samples(np.cumsum(intervals_ms) % TICK_PERIOD, samples.sleep_s, readings)

    def interruptions(self, rows: int) -> dict[int, list[Step]]:
        """Calls to make between the samples, by the row that they come before."""
        lot = self.lot
        # The Python reference cannot be configured, and the release took other sets, so no case has both.
        configures = "pack" in self.gauge.models and lot.random() < 0.25
        kinds = [self._sleep, self._reboot, *([self._configure] if configures else [self._set, self._restore])]
        chosen = lot.sample(kinds, lot.randint(1, len(kinds)))
        calls = {row: [step(Call.SAVE)] for row in range(50, rows, 50)}
        for row in [0] * lot.randint(0, 1) + lot.sample(range(rows), lot.choice((0, 0, 1, 2, 5, 20))):
            calls[row] = lot.choice(chosen)()
        return calls

    def _near(self, value: int) -> int:
        return value + self.lot.choice((-1, 0, 0, 1))

    def _threshold(self, unit: str) -> int:
        of_gauge = [value for name, value in self._parameters if name.endswith(f"_{unit}")]
        return self.lot.choice(self.lot.choice((self._literals, of_gauge or self._literals)) or [0])

    def _any_size(self, most: int) -> int:
        return int((most + 1) ** self.lot.random())

    def _reading(self, name: str, usual: int) -> int:
        lot, sign = self.lot, self.lot.choice((1, -1))
        threshold = self._threshold(name.rpartition("_")[2])
        choices = (threshold, threshold, sign * threshold, usual + sign * threshold, lot.choice(EXTREMES))
        value = lot.choice((*choices, sign * self._any_size(LARGEST), usual + sign * self._any_size(abs(usual))))
        return min(max(self._near(value), MISSING), LARGEST)

    def _sleep(self) -> list[Step]:
        return [step(Call.SLEEP, self.lot.choice((self.lot.choice(SLEEPS_S), self._any_size(TICK_PERIOD - 2))))]

    def _reboot(self) -> list[Step]:
        return [step(Call.REBOOT), *self._sleep() * self.lot.randint(0, 1)]

    def _value(self, saved: Saved) -> int:
        lot = self.lot
        sized = self._any_size(saved.high) if saved.high > 0 else -self._any_size(-saved.low)
        usual = lot.randint(500_000, 2_800_000) if saved.name.endswith("_uAh") else lot.randint(saved.low, saved.high)
        value = lot.choice((saved.low, saved.high, 0, sized, -sized, self._near(self._threshold("")), *[usual] * 4))
        return saved.within_range(value)

    def _set(self) -> list[Step]:
        saved = self.lot.choice(self.gauge.layout.saved)
        return [step(Call.SET, saved.tag, self._value(saved))]

    def _restore(self) -> list[Step]:
        saved = self.lot.sample(self.gauge.layout.saved, self.lot.randint(1, len(self.gauge.layout.saved)))
        record = encode_record({each.tag: self._value(each) for each in saved})
        return [*[step(Call.REBOOT)] * self.lot.randint(0, 1), step(Call.RESTORE, *record)]

    def _configure(self) -> list[Step]:
        """Several times over, with one setting near a limit each time, and last with settings that are good."""
        lot, pack = self.lot, self.gauge.models["pack"].parameters
        good = pack.settings.model_dump()
        pack_uAh = pack.capacity_uAh * good["parallel"]
        limits = {
            "series": (1, 400),
            "parallel": (1, 800, 1000),
            "charge_uV": (pack.highest_uV, *pack.rested_uV[13:16]),
            "cutoff_uV": (pack.lowest_uV, *pack.rested_uV[9:12]),
            "tail_uA": (1, pack_uAh // 2),
            "reserve_centipercent": (0, 5000),
            "added_uOhm": (0, 1_900_000),
            "drain_uA": (0, pack_uAh // 64),
            "voltage_gain_ppm": (-(2**18), 2**18),
            "voltage_offset_uV": (-(2**27), 2**27),
            "current_gain_ppm": (-(2**18), 2**18),
            "current_offset_uA": (-(2**27), 2**27),
            "temperature_offset_mdegC": (-(2**16), 2**16),
        }
        tried = [good | {name: self._near(lot.choice(limits[name]))} for name in lot.sample(list(limits), 4)]
        last = good | {"reserve_centipercent": lot.choice((0, 1000)), "drain_uA": lot.choice((0, 30_000))}
        return [step(Call.CONFIGURE, *each.values()) for each in tried + [last] * (lot.random() < 0.8)]


def _named(value: Any, name: str = "") -> Iterator[tuple[str, int]]:
    """Every whole number among a gauge's parameters, with the name of the member that holds it."""
    if isinstance(value, int):
        yield name, value
    elif isinstance(value, tuple | list):
        for each in value:
            yield from _named(each, name)
    elif hasattr(value, "model_dump"):
        for member, each in value:
            yield from _named(each, member)
