"""Where a pack's usable charge ends: at its lowest cell's cut-off under the load, and its highest cell's top."""

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimators import clock
from cellwright_models.estimators.capacity.points import PACK_POINTS
from cellwright_models.estimators.pack.parameters import COLDEST_MDEGC, DEGREES, ONE, SOCS, STEP_BITS, Parameters, along
from cellwright_models.estimators.soc.ends import ALWAYS, NEVER, PACK_ENDS
from cellwright_models.gauge.estimator import FULL_CENTIPERCENT, Estimates
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import CURRENT, READING_LIMIT, TEMPERATURE, VOLTAGE, Samples

SAG, RULED_OUT = "pack.sag_uV", "pack.ruled_out"
PERIOD_MS, LONGEST_MS = 4000, 60_000
QUICK_BITS, PEAK_BITS = 10, 19
"""Memories, as powers of two in milliseconds: of the readings, and of the peak load."""
ROOM_MDEGC, HEAVIEST = 25_000, 32 * ONE
KNEE, MARGIN = 2000, 60
"""In centipercent. Under the knee the voltage shows what is left, and within the margin the pack is empty."""
UNEVEN_BITS = 17
"""The next peak may be heavier than the last, so the margin grows by 1.3 points for each 1C that peaks stand out."""
NEAR_EMPTY = 400
"""With no more left than this, the voltage gives a point to count capacity from."""
CAP_GAIN, MOST_RESERVE = 5, 6000
SOC_OF_40, LIGHT, MOST_TRAPPED = 11, ONE // 16, 5000 << 8
"""A cell that passes half of its capacity, all of it well under the voltage of 40 %, is another kind of cell."""


@compiled
def _drop_uV(drops_uV: Ints, mdegC: int) -> int:
    place = min(
        max((mdegC if abs(mdegC) <= READING_LIMIT else ROOM_MDEGC) - COLDEST_MDEGC, 0), (DEGREES - 1 << STEP_BITS) - 1
    )
    k = place >> STEP_BITS
    return drops_uV[k] + ((drops_uV[k + 1] - drops_uV[k]) * (place - (k << STEP_BITS)) >> STEP_BITS)


@compiled
def _follow(
    bottom: State,
    tables: tuple[Ints, Ints],
    cutoff_uV: int,
    charge_gain: int,
    timing: tuple[Ints, Ints],
    readings: tuple[Ints, Ints, Ints],
) -> Ints:
    """For each sample: the SOC at which the peak load meets the cut-off, what the voltage says is left above that, the
    SOC that the voltage alone gives, the drop under the mean load, the margin, whether the cell is ruled out, and
    the load."""
    (rested_uV, drops_uV), (interval_ms, clock_flags), (voltage_uV, current_uA, mdegC) = tables, timing, readings
    found = np.empty((len(clock_flags), 7), np.int64)
    running, reserve, left, level = bottom.running > 0, bottom.loaded, bottom.left, bottom.level
    load, mean, peak, voltage, least = bottom.load, bottom.mean_load, bottom.peak, bottom.voltage_uV, bottom.least_uV
    load_then, drop, waited_ms, trapped = bottom.load_then, bottom.drop_uV, bottom.waited_ms, bottom.trapped
    for row in range(len(clock_flags)):
        running = running and not clock_flags[row]
        if abs(voltage_uV[row]) <= READING_LIMIT and abs(current_uA[row]) <= READING_LIMIT:
            rate = min(max(-current_uA[row] * charge_gain >> 20, -HEAVIEST), HEAVIEST)
            passed_ms = min(interval_ms[row], LONGEST_MS)
            if not running:
                left, mean, peak, passed_ms, waited_ms = KNEE << 8, rate, 0, PERIOD_MS, 0
            quick = min(passed_ms, 1 << QUICK_BITS)
            load += (rate - load) * quick >> QUICK_BITS
            voltage += (voltage_uV[row] - voltage) * quick >> QUICK_BITS
            mean += (rate - mean) * passed_ms >> 16
            peak = max(peak - (peak * passed_ms >> PEAK_BITS), load)
            if waited_ms == 0 or voltage < least:
                least, load_then = voltage, load
            running, waited_ms = True, waited_ms + passed_ms
            if waited_ms >= PERIOD_MS:
                drop = _drop_uV(drops_uV, mdegC[row])
                reserve, level = (
                    along(rested_uV, SOCS, cutoff_uV + (peak * drop >> 24)),
                    along(rested_uV, SOCS, voltage),
                )
                # The voltage shows what is left under the present load. Between peaks, the last one's is counted down.
                sag = load_then * drop >> 24
                shown = min(along(rested_uV, SOCS, least + sag) - along(rested_uV, SOCS, cutoff_uV + sag), KNEE) << 8
                moved = mean * waited_ms * 3 >> 26
                counted = left - moved if left < KNEE << 8 else left
                if abs(trapped) < MOST_TRAPPED:
                    # A heavy load alone can hold the voltage down, so the tally starts only without one.
                    if voltage + (voltage >> 6) + drop > rested_uV[SOC_OF_40]:
                        trapped = 0
                    elif trapped or mean < LIGHT:
                        trapped = (trapped + (moved if abs(mean) >= LIGHT else 0)) or 1
                left, waited_ms = max(shown if load_then >= peak - (peak >> 2) else min(counted, shown), 0), 0
        found[row] = (
            reserve,
            left >> 8,
            level,
            mean * drop >> 24,
            MARGIN + (min(max(peak - mean, 0), 2 * ONE) >> UNEVEN_BITS),
            1 if abs(trapped) >= MOST_TRAPPED else 0,
            load,
        )
    bottom.running, bottom.loaded, bottom.left, bottom.level = running, reserve, left, level
    bottom.load, bottom.mean_load, bottom.peak, bottom.voltage_uV, bottom.least_uV = load, mean, peak, voltage, least
    bottom.load_then, bottom.drop_uV, bottom.waited_ms, bottom.trapped = load_then, drop, waited_ms, trapped
    return found


def ends_of_a_pack(
    parameters: Parameters, state: State, cell: Samples, clock_flags: Ints, spread_uV: Ints
) -> Estimates:
    product, tail_rate = state.settings, state.tail_rate
    voltage_uV, current_uA, mdegC = (cell.readings[each.name] for each in (VOLTAGE, CURRENT, TEMPERATURE))
    tables = (np.array(parameters.rested_uV), np.array(parameters.drops_uV))
    timing = (clock.intervals_ms(cell), np.ascontiguousarray(clock_flags))
    loaded, left, level, sag_uV, margin, ruled_out, load = _follow(
        state.bottom, tables, product.cutoff_uV, parameters.charge_gain, timing, (voltage_uV, current_uA, mdegC)
    ).T

    reserve = np.clip(loaded + margin + product.reserve_centipercent, 0, MOST_RESERVE)
    cap = np.where(left < KNEE, CAP_GAIN * np.maximum(left - margin, 0), FULL_CENTIPERCENT)
    empty_under = np.where(left <= margin, ALWAYS, reserve if product.reserve_centipercent else NEVER)
    over_uV = voltage_uV + spread_uV - product.charge_uV
    # The further the lowest cell is from full at the end of a charge, the less its voltage says.
    full_soc, full_sigma = 1678 * level, 1678 * ((FULL_CENTIPERCENT - level) >> 2)
    overs = (over_uV + (product.charge_uV >> 7), over_uV + (product.charge_uV * 3 >> 8))
    columns = (reserve, cap, empty_under, *overs, tail_rate, full_soc, full_sigma)
    at_top = np.where((overs[0] >= 0) & (-load <= tail_rate), np.maximum(level, 1), 0)
    at_bottom = np.where(left <= NEAR_EMPTY, np.maximum(loaded + left, 1), 0)
    return {
        PACK_ENDS: np.column_stack(np.broadcast_arrays(*columns)),
        PACK_POINTS: np.column_stack(np.broadcast_arrays(at_top, at_bottom, product.cutoff_uV)),
        SAG: sag_uV,
        RULED_OUT: ruled_out,
    }
