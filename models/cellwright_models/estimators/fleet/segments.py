"""Cuts trips into driving segments, from one stop to the next, and describes how each was driven."""

import itertools

import numpy as np
from numpy.typing import NDArray

from cellwright_models.arrays import Bools, Floats

STEADY = 0.1
"""In m/s^2, either way."""
SPEEDS_KMH, ACCELERATIONS = (0, 10, 20, 30, 40, 50, 60, 70, np.inf), (-3, -2, -1, -STEADY, STEADY, 1, 2, 3)
NAMES = (
    *("steady time", "braking time", "accelerating time", "segment time", "segment distance"),
    *("mean moving speed", "top speed", "moving speed deviation", "speed deviation"),
    *("hardest braking", "hardest acceleration", "mean acceleration", "mean braking", "acceleration deviation"),
    *("top current", "mean current", "current deviation", "steady share", "braking share", "accelerating share"),
    *(f"share at {low} to {high} km/h" for low, high in itertools.pairwise(SPEEDS_KMH)),
    *(f"share at {low} to {high} m/s2" for low, high in itertools.pairwise(ACCELERATIONS)),
)


def behaviour(
    time_s: Floats, speed_kmh: Floats, current_a: Floats, starts_trip: Bools, after_gap: Bools
) -> NDArray[np.float32]:
    """For each row, the statistics of the last segment that was complete before it in the same trip, or NaN."""
    described = np.full((len(time_s), len(NAMES)), np.nan, np.float32)
    known = np.flatnonzero(np.isfinite(speed_kmh))
    if len(known) < 2:
        return described
    trips = np.cumsum(starts_trip)
    speed, drawn_a, trip = speed_kmh[known], -current_a[known], trips[known]
    joined = (np.diff(np.cumsum(after_gap | starts_trip)[known], prepend=-1) == 0) & (np.diff(known, prepend=-9) == 1)
    step_s = np.where(joined, np.diff(time_s[known], prepend=0), 0)
    rate = np.diff(speed, prepend=0) / 3.6 / np.where(step_s > 0, step_s, np.inf)
    stops = (speed == 0) & (np.roll(speed, 1) > 0)
    firsts = np.flatnonzero(stops | (np.diff(trip, prepend=-1) != 0))

    def total(values: Floats | Bools) -> Floats:
        return np.add.reduceat(values * step_s, firsts)

    def mean(values: Floats | Bools, where: Bools = np.True_) -> Floats:  # type: ignore[assignment]
        return total(values * where) / np.maximum(total(where), 1e-9)

    def deviation(values: Floats, where: Bools = np.True_) -> Floats:  # type: ignore[assignment]
        return np.sqrt(np.maximum(mean(values**2, where) - mean(values, where) ** 2, 0))

    modes = (np.abs(rate) <= STEADY, rate < -STEADY, rate > STEADY)
    statistics = [
        *(*map(total, modes), np.add.reduceat(step_s, firsts), total(speed / 3.6)),
        *(mean(speed, speed > 0), np.maximum.reduceat(speed, firsts), deviation(speed, speed > 0), deviation(speed)),
        *(
            np.minimum.reduceat(rate, firsts),
            np.maximum.reduceat(rate, firsts),
            mean(rate, modes[2]),
            mean(rate, modes[1]),
            deviation(rate),
        ),
        *(np.maximum.reduceat(drawn_a, firsts), mean(drawn_a), deviation(drawn_a), *map(mean, modes)),
        *(mean((low <= speed) & (speed < high)) for low, high in itertools.pairwise(SPEEDS_KMH)),
        *(mean((low <= rate) & (rate < high)) for low, high in itertools.pairwise(ACCELERATIONS)),
    ]
    before = np.searchsorted(known[firsts], np.arange(len(time_s)), side="right") - 2
    rows = (before >= 0) & (trip[firsts[before.clip(0)]] == trips)
    described[rows] = np.column_stack(statistics).astype(np.float32)[before[rows]]
    return described
