"""Turns the lowest cell's estimates into the pack's, and withholds them where the pack is not the one described."""

import numpy as np

from cellwright_models import clock
from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimator import CAPACITY, SOC, Estimates, Model
from cellwright_models.pack.ends import SAG
from cellwright_models.pack.entering import SAMPLE_FLAGS
from cellwright_models.pack.parameters import Flag, Parameters
from cellwright_models.samples import Samples
from cellwright_models.soc.ends import CAP, FRAME_ENDED, PACK_ENDS, RESERVE
from cellwright_models.soc.parameters import Flag as SocFlag

WEEK_HOURS, HOUR_MS = 168, 3_600_000
DOUBTFUL = 500
"""A bound, in centipercent."""
STRIKES, PARDON_HOURS = 3, 8
WITHHELD = (
    SOC.name,
    "soc_bound_centipercent",
    "display_centipercent",
    "charge_left_uAh",
    "time_to_empty_s",
    "time_to_full_s",
    "usable_mWh",
)
FULL, EMPTY, CORRECTED, TIME_BREAK = (
    each.value for each in (SocFlag.FULL, SocFlag.EMPTY, SocFlag.CORRECTED, SocFlag.TIME_BREAK)
)


@compiled
def _watch(passed_ms: Ints, ended: Ints, soc_flags: Ints, wild_offset: Ints) -> Ints:
    """For each sample: hours since the last full charge, up to a week, and strikes against the settings."""
    found, hours, part_ms, strikes = np.empty((len(ended), 2), np.int64), WEEK_HOURS, 0, 0
    for row in range(len(ended)):
        whole, part_ms = divmod(part_ms + passed_ms[row], HOUR_MS)
        hours, strikes = (
            min(hours + whole, WEEK_HOURS),
            strikes if strikes >= STRIKES * PARDON_HOURS else max(strikes - whole, 0),
        )
        if ended[row]:
            hours = 0 if soc_flags[row] & FULL else hours
            # A cell that keeps contradicting its count, or that only an absurd offset explains, is another cell.
            if wild_offset[row]:
                strikes = STRIKES * PARDON_HOURS
            elif soc_flags[row] & (CORRECTED | TIME_BREAK) == CORRECTED:
                strikes = min(strikes + PARDON_HOURS + 1, STRIKES * PARDON_HOURS)
        found[row] = (hours, strikes)
    return found


def run(model: Model[Parameters], samples: Samples, earlier: Estimates) -> Estimates:
    parameters, product = model.parameters, model.parameters.settings
    names = (SOC.name, "soc_bound_centipercent", "soc_flags", "current_offset_uA", "clock_flags", "charge_left_uAh")
    soc, bound, soc_flags, offset_uA, clock_flags, left_uAh = (earlier[name][:, 0] for name in names)
    ends, ended = earlier[PACK_ENDS], earlier[FRAME_ENDED]
    learned_uAh = earlier[CAPACITY.name][:, 0] if CAPACITY.name in earlier else 0 * soc
    pack_uAh = np.where(learned_uAh > 0, learned_uAh, parameters.capacity_uAh) * product.parallel

    # Simpson's rule gives the mean rested voltage over what can be used.
    usable = np.where(soc_flags & EMPTY, 0, np.clip(soc - ends[:, RESERVE], 0, ends[:, CAP]))
    top, middle, bottom = (parameters.voltage_at(soc - (usable * halves >> 1)) for halves in range(3))
    mean_mV = np.maximum((top + 4 * middle + bottom) // 6 - np.maximum(earlier[SAG], 0), 0) // 1000
    energy_mWh = np.minimum((pack_uAh * (1678 * usable) >> 24) * (mean_mV * product.series) // 10**6, 2**31 - 1)
    latest = np.cumsum(ended)

    passed_ms = np.where(
        clock_flags, 1000 * np.minimum(clock.away_s(samples, clock_flags), 2**20), clock.intervals_ms(samples)
    )
    wild_offset = np.abs(offset_uA) > parameters.capacity_uAh // 12
    hours, strikes = _watch(passed_ms, ended, np.ascontiguousarray(soc_flags), wild_offset.astype(np.int64)).T
    ruled_out = strikes >= STRIKES * PARDON_HOURS
    needs_full = (hours == WEEK_HOURS) & (bound >= DOUBTFUL)
    outputs = {name: earlier[name][:, 0] for name in WITHHELD[:-1]} | {
        "charge_left_uAh": np.where(left_uAh < 0, -1, left_uAh * product.parallel),
        "usable_mWh": np.insert(energy_mWh[ended > 0], 0, -1)[latest],
    }
    outputs = {name: np.where(ruled_out, -1, each) for name, each in outputs.items()}
    flags = earlier[SAMPLE_FLAGS] | ruled_out * Flag.MISMATCH.value | needs_full * Flag.FULL_CHARGE_NEEDED.value
    return {
        name: each[:, None] for name, each in (outputs | {"pack_capacity_uAh": pack_uAh, "pack_flags": flags}).items()
    }
