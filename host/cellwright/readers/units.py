"""Settles each column's unit. Where none is stated and the values leave doubt, the user is asked."""

import numpy as np

from cellwright.readers.quantities import QUANTITIES, TIME, Conversion, key_of
from cellwright.readers.repairs import extremes, typical
from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError

# Unix time from 2001 to 2096, in seconds.
EPOCH_S = (1e9, 4e9)
SPREADSHEET_DAYS = (36_000, 73_000)
HIGHEST_CELL_V = 6


def conversion(quantity: str, header: str, unit: str) -> Conversion:
    units = QUANTITIES[quantity].units
    if key_of(unit) not in units:
        raise InputError(
            f"{unit!r} in column {header!r} is no unit of {quantity}. Name one with --unit {quantity}=UNIT."
        )
    return units[key_of(unit)]


def our_unit(quantity: str) -> str:
    return next(iter(QUANTITIES[quantity].units))


def assume_unit(quantity: str, header: str, raw: Floats, voltage_v: float) -> str:
    """Ours, unless the values look like a smaller unit."""
    usual, doubt = abs(typical(raw)), None
    if quantity in ("voltage", "cell_voltages", "lowest_cell", "highest_cell"):
        doubt = "mV" if usual > (1000 if quantity == "voltage" else HIGHEST_CELL_V) else None
    elif quantity == "spread":
        doubt = "mV" if usual > 0.3 else None
    elif quantity == "current":
        largest, few = max(map(abs, extremes(raw))), raw[:: len(raw) // 10_000 + 1]
        whole = bool((few % 1 == 0)[np.isfinite(few)].all())
        doubt = "mA" if largest > (1500 if voltage_v > HIGHEST_CELL_V else 20 if whole else 100) else None
    elif quantity.endswith("temperature") and usual > 65:
        doubt = "K" if usual > 200 else "degF"
    if doubt:
        raise InputError(
            f"column {header!r} states no unit, and its values may be {doubt}. "
            f"Name the unit, as in --unit {quantity}={doubt}."
        )
    return our_unit(quantity)


def epoch_unit(raw: Floats) -> str | None:
    usual = typical(raw)
    return next((unit for unit in ("s", "ms", "us", "ns") if EPOCH_S[0] < usual * TIME[unit][0] < EPOCH_S[1]), None)


def _may_be_dates(raw: Floats, step: float) -> bool:
    """A spreadsheet's, minutes or some half hours apart. Seconds that count from zero only pass through their range."""
    if step >= 0.02 and not (step < 0.6 and abs(48 * step - round(48 * step)) < 0.01):
        return False
    early, late = np.nanquantile(raw, [0.01, 0.99])
    return bool(SPREADSHEET_DAYS[0] < early and late < SPREADSHEET_DAYS[1])


def assume_time_unit(header: str, raw: Floats, wall_clock_s: Floats | None, may_assume: bool) -> str:
    """`wall_clock_s` is for the first rows, if the table has one."""
    if unit := epoch_unit(raw):
        return unit
    steps = np.abs(np.diff(raw[:10_000]))
    if wall_clock_s is not None and (passed := np.abs(np.diff(wall_clock_s))).any():
        both = np.isfinite(passed) & np.isfinite(steps[: len(passed)]) & (passed < 3600)
        ratio = passed[both].sum() / max(steps[: len(passed)][both].sum(), 1e-12)
        for unit in ("ms", "s", "min", "h"):
            if 0.5 < ratio / TIME[unit][0] < 2:
                return unit
    step = typical(steps[steps > 0]) if (steps > 0).any() else 1
    if _may_be_dates(raw, step):
        doubt = "days"
    elif may_assume and 0.02 <= step < 100:
        return "s"
    else:
        doubt = "ms" if step >= 100 else "h" if step < 0.02 else "min"
    raise InputError(
        f"column {header!r} states no unit, and its steps of {step:g} may be {doubt}. "
        f"Name the unit, as in --unit time={doubt}."
    )
