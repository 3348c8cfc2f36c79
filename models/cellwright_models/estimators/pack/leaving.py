"""Turns the lowest cell's estimates into the pack's, and withholds them where the pack is not the one described."""

import numpy as np

from cellwright_models.arrays import Ints, compiled, held
from cellwright_models.estimators import clock
from cellwright_models.estimators.pack.ends import MOST_TRAPPED, RULED_OUT, SAG
from cellwright_models.estimators.pack.entering import SAMPLE_FLAGS
from cellwright_models.estimators.pack.parameters import Flag, Parameters
from cellwright_models.estimators.pack.state import WEEK_HOURS
from cellwright_models.estimators.soc.ends import CAP, FRAME_ENDED, PACK_ENDS, RESERVE
from cellwright_models.estimators.soc.parameters import Flag as SocFlag
from cellwright_models.gauge.estimator import CAPACITY, SOC, Estimates, Model
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import Samples

HOUR_MS = 3_600_000
DOUBTFUL = 500
"""A bound, in centipercent."""
WITHHELD = (
    SOC.name,
    "soc_bound_centipercent",
    "display_centipercent",
    "charge_left_uAh",
    "time_to_empty_s",
    "time_to_full_s",
    "usable_mWh",
)
FULL, EMPTY = SocFlag.FULL.value, SocFlag.EMPTY.value


@compiled
def _hours_since_full(state: State, passed_ms: Ints, found_full: Ints) -> Ints:
    """Up to a week."""
    found = np.empty(len(passed_ms), np.int64)
    for row in range(len(passed_ms)):
        whole, state.part_ms = divmod(state.part_ms + passed_ms[row], HOUR_MS)
        found[row] = state.hours = 0 if found_full[row] else min(state.hours + whole, WEEK_HOURS)
    return found


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    parameters, product = model.parameters, gauge.pack.settings
    names = (SOC.name, "soc_bound_centipercent", "soc_flags", "clock_flags")
    soc, bound, soc_flags, clock_flags = (earlier[name][:, 0] for name in names)
    ends, ended = earlier[PACK_ENDS], earlier[FRAME_ENDED]
    learned_uAh = earlier[CAPACITY.name][:, 0] if CAPACITY.name in earlier else 0 * soc
    pack_uAh = np.where(learned_uAh > 0, learned_uAh, parameters.capacity_uAh) * product.parallel

    # Simpson's rule gives the mean rested voltage over what can be used.
    usable = np.where(soc_flags & EMPTY, 0, np.clip(soc - ends[:, RESERVE], 0, ends[:, CAP]))
    top, middle, bottom = (parameters.voltage_at(soc - (usable * halves >> 1)) for halves in range(3))
    mean_mV = np.maximum((top + 4 * middle + bottom) // 6 - np.maximum(earlier[SAG], 0), 0) // 1000
    energy_mWh = np.minimum((pack_uAh * (1678 * usable) >> 24) * (mean_mV * product.series) // 10**6, 2**31 - 1)

    passed_ms = clock.elapsed_ms(samples, clock_flags, 1000 << 20)
    hours, ruled_out = _hours_since_full(gauge.pack, passed_ms, ended * (soc_flags & FULL)), earlier[RULED_OUT]
    withheld = ruled_out | (earlier[SAMPLE_FLAGS] & Flag.BAD_SETTINGS.value)
    needs_full = (hours == WEEK_HOURS) & (bound >= DOUBTFUL) & (withheld == 0)
    outputs = {name: earlier[name][:, 0] for name in WITHHELD[:-1]} | {
        "usable_mWh": held(energy_mWh[ended > 0], ended, gauge.estimate.usable_mWh),
    }
    outputs = {name: np.where(withheld, -1, each) for name, each in outputs.items()}
    flags = earlier[SAMPLE_FLAGS] | ruled_out * Flag.MISMATCH.value | needs_full * Flag.FULL_CHARGE_NEEDED.value
    return {
        name: each[:, None] for name, each in (outputs | {"pack_capacity_uAh": pack_uAh, "pack_flags": flags}).items()
    }


def _withholds(gauge: State) -> bool:
    return abs(gauge.pack.bottom.trapped) >= MOST_TRAPPED or gauge.estimate.pack_flags & Flag.BAD_SETTINGS.value > 0


def accepts(model: Model[Parameters], gauge: State, name: str, value: int) -> bool:
    """An estimate that is withheld cannot be set."""
    return name not in WITHHELD or not _withholds(gauge)


def changed(model: Model[Parameters], gauge: State, name: str) -> None:
    """The SOC gauge has published its estimates anew."""
    for output in WITHHELD if _withholds(gauge) else ():
        gauge.estimate[output] = -1
