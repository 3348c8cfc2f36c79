"""Where the usable charge ends, at the top and the bottom, and what the display makes of that."""

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimators.soc import observer
from cellwright_models.estimators.soc.parameters import ONE, CellLimits
from cellwright_models.gauge.estimator import FULL_CENTIPERCENT

LEAST_RATE = ONE // 200
NEVER, ALWAYS = -30_000, 30_000
PACK_ENDS, FRAME_ENDED = "pack.ends", "soc.frame_ended"
"""Among the estimates: a pack's table of ends, with a row for each sample, and which samples end a frame."""
# Columns of a table of ends. In centipercent: the SOC that cannot be used, the most that the display may show, and the
# SOC under which the cell may be empty. Then how far the voltage is above that of a full charge, and of a full cell at
# rest; the tail rate; and the SOC at the end of a charge, with its sigma.
RESERVE, CAP, EMPTY_UNDER, OVER_FULL, OVER_RESTED, TAIL_RATE, FULL_SOC, FULL_SIGMA = range(8)


def ends_of_a_cell(cell: CellLimits, frames: Ints) -> Ints:
    """For each frame."""
    fast, mean = (frames[:, each] >> observer.MEAN_BITS for each in (observer.VOLTAGE_FAST, observer.VOLTAGE_MEAN))
    headroom = np.maximum(mean - cell.empty_count, 0)
    cap = np.where(headroom < cell.empty_count >> 3, headroom * 24_000 // cell.empty_count, FULL_CENTIPERCENT)
    empty_under = np.where(headroom <= cell.empty_count >> 5, ALWAYS, cell.reserve_centipercent + 1000)
    over = fast - cell.full_count
    columns = (
        cell.reserve_centipercent,
        cap,
        empty_under,
        over,
        over + (cell.full_count >> 8),
        cell.tail_rate,
        ONE,
        0,
    )
    return np.column_stack(np.broadcast_arrays(*columns))


@compiled
def display_target(ends: Ints, top: int, soc: int, shown: int, rate: int) -> int:
    """Usable charge, brought down as the voltage nears the cut-off. It leaves 0 and 100 to the real limits."""
    target = max(soc - ends[RESERVE], 0) * FULL_CENTIPERCENT // max(top - ends[RESERVE], 1000)
    target = min(max(min(target, ends[CAP]), 100), max(9900, shown))
    against_the_current = (target < shown) == (rate > LEAST_RATE)
    return shown if shown >= 0 and against_the_current and abs(target - shown) < 500 else target


@compiled
def seconds(share: int, rate: int) -> int:
    return max(share, 0) * 3600 // rate if rate > LEAST_RATE else -1
