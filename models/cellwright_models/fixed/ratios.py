"""Ratios of numbers that are wider than the chip divides."""

from cellwright_models.arrays import compiled


@compiled
def ratio(part: int, whole: int) -> int:
    """In Q30. Both lose four bits at a time until the whole fits 32, as in cw_ratio()."""
    while whole >> 32:
        part, whole = part >> 4, whole >> 4
    return (part << 30) // whole
