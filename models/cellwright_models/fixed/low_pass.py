"""First-order lags in integers, as cw_lags.h has them."""

from cellwright_models.arrays import compiled


@compiled
def share(part: int, whole: int) -> int:
    """In Q16, up to 1."""
    return min((part << 16) // whole, 2**16)


@compiled
def lag_gain(elapsed: int, lag: int) -> int:
    """Near 1 - exp(-elapsed / lag)."""
    return share(elapsed, lag + elapsed // 2)


@compiled
def mix(value: int, target: int, gain: int) -> int:
    return value + (((target - value) * gain + 2**15) >> 16)
