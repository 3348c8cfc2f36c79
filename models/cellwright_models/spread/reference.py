"""The forecaster as the chip runs it, once an hour. Spreads are in tenths of a millivolt."""

import enum
from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Ints, clip, compiled, held
from cellwright_models.cells import readings_in
from cellwright_models.estimator import Estimates, Model
from cellwright_models.network.graph import Graph
from cellwright_models.network.interpreter import run_steps
from cellwright_models.samples import CURRENT, Samples
from cellwright_models.spread.hours import DAY_H, STALE_H, Hours, gather
from cellwright_models.spread.parameters import HORIZONS, NETWORK, ONE, Arma, Feed, Parameters

FARTHEST, LEAST_LEVEL, WIDEST = 32 * ONE, 5, 32_767
RECENT_HOURS, MOST_DAYS, ERROR_HOURS, WARM_HOURS = 4, 32, 48, 6
STANDING_H = 120
FEATURE_LIMIT = 4 * ONE - 128


class Alert(enum.IntEnum):
    EXPECTED = 1
    OVER = 2


class Track(NamedTuple):
    """What is known at the end of each hour. `last`, `recent` and the days are departures from the level."""

    level: Ints
    age_h: Ints
    """Since the last observed hour, up to STALE_H, which it also is before the first."""
    seen: Ints
    """Observed hours since the forecast was last stale."""
    last: Ints
    recent: Ints
    usual: Ints
    """At the time of day of the last observed hour."""
    day: Ints
    """The usual departure at each of the next 24 hours."""


@compiled
def _departure(value: int, level: int) -> int:
    """Both are in Q8."""
    size = min(abs(value - level) * ONE // max(level, LEAST_LEVEL << 8), FARTHEST)
    return size if value > level else -size


@compiled
def _track(spreads: Ints, level: int, level_hours: int) -> Ints:
    rows, day, days = (
        np.empty((len(spreads), 6 + DAY_H), np.int64),
        np.zeros(DAY_H, np.int64),
        np.zeros(DAY_H, np.int64),
    )
    age_h, hours, seen, mean, last, recent, usual = STALE_H, 0, 0, 0, 0, 0, 0
    for i, spread in enumerate(spreads):
        now = i % DAY_H
        age_h = 0 if spread >= 0 else min(age_h + 1, STALE_H)
        seen = 0 if age_h == STALE_H else min(seen + (spread >= 0), WARM_HOURS)
        if spread >= 0:
            hours, days[now] = min(hours + 1, 255), min(days[now] + 1, MOST_DAYS)
            mean = _toward(mean, spread << 8, min(hours, RECENT_HOURS))
            level = _toward(level, spread << 8, min(hours, level_hours)) if level_hours else level
            last, recent = _departure(spread << 8, level), _departure(mean, level)
            usual = day[now] = _toward(day[now], min(last, WIDEST), days[now] + 1)
        rows[i, :6] = (level, age_h, seen, last, recent, usual)
        rows[i, 6:] = np.roll(day, -1 - now)
    return rows


@compiled
def _toward(value: int, target: int, hours: int) -> int:
    return value + abs(target - value) // hours * (1 if target > value else -1)


def track(hours: Hours, level: int, level_hours: int) -> Track:
    rows = _track(hours.spread, level, level_hours)
    return Track._make([*rows[:, :6].T, rows[:, 6:]])


@compiled
def _arma(last: Ints, age_h: Ints, response: Ints, lags: Ints) -> Ints:
    """The state is the forecast itself. An hour that was not observed brings no surprise."""
    forecasts, ahead = np.empty((len(last), HORIZONS), np.int64), np.zeros(HORIZONS, np.int64)
    for i in range(len(last)):
        if age_h[i] < STALE_H:
            surprise, total = last[i] - ahead[0] if age_h[i] == 0 else 0, 0
            for h in range(HORIZONS - 1):
                ahead[h] = clip(ahead[h + 1] + (surprise * response[h] + ONE // 2 >> 12), -FARTHEST, FARTHEST)
                total += ahead[h] * lags[HORIZONS - 2 - h]
            ahead[-1] = clip(total + ONE // 2 >> 12, -FARTHEST, FARTHEST)
        forecasts[i] = ahead
    return forecasts


def arma_forecasts(arma: Arma, known: Track) -> Ints:
    return _arma(known.last, known.age_h, np.array(arma.response), np.array(arma.lags))


def features(feed: Feed, hours: Hours, known: Track) -> Ints:
    """In Q12: the last observed value, a mask and its age; then the load, the cell voltage and the time of day."""
    observed = known.age_h == 0
    columns = [
        known.last * feed.spread_gain >> 8,
        ONE * ~observed,
        known.age_h * (ONE // 16),
        hours.load * feed.load_gain >> 8,
        (hours.centre_mV - feed.centre_mV) * (hours.centre_mV > 0) * feed.centre_gain >> 8,
        known.day[:, -1] * feed.spread_gain >> 8,
        known.day[:, 0] * feed.spread_gain >> 8,
    ]
    return np.stack(columns[: feed.inputs], axis=1).clip(-FEATURE_LIMIT, FEATURE_LIMIT)


def network_forecasts(feed: Feed, network: Graph | None, hours: Hours, known: Track) -> Ints:
    forecasts, fresh = np.zeros((len(known.last), HORIZONS), np.int64), known.age_h < STALE_H
    if network:
        inputs = features(feed, hours, known)[fresh]
        outputs = run_steps(network, inputs + 64 >> 7 if network.inputs[0].dtype == "int8" else inputs)
        forecasts[fresh] = ((outputs - feed.output_zero_point) * feed.output_gain >> 16).clip(-FARTHEST, FARTHEST)
    return forecasts


def members(known: Track, arma: Ints, network: Ints) -> Ints:
    """As (hours, horizons, members)."""
    last, recent, usual = known.last[:, None], known.recent[:, None], known.usual[:, None]
    return np.stack(np.broadcast_arrays(last, recent, known.day, known.day + last - usual, arma, network), axis=2)


def blend(weights: Ints, known: Track, departures: Ints) -> Ints:
    """-1 while stale."""
    level, departure = known.level[:, None], np.einsum("ihm,hm->ih", departures, weights) >> 12
    forecasts = (level + (departure * np.maximum(level, LEAST_LEVEL << 8) >> 12) + 128 >> 8).clip(0, WIDEST)
    return np.where(known.age_h[:, None] < STALE_H, forecasts, -1)


@compiled
def running_error(spreads: Ints, next_hour: Ints, error: int) -> Ints:
    """The mean error of the next hour's forecast, as a share of it in Q12."""
    errors, mean = np.empty_like(spreads), error << 8
    for i, spread in enumerate(spreads):
        if i and spread >= 0 and next_hour[i - 1] >= 0:
            mean = _toward(mean, min(abs(_departure(spread << 8, next_hour[i - 1] << 8)), ONE) << 8, ERROR_HOURS)
        errors[i] = mean >> 8
    return errors


def widths(forecasts: Ints, errors: Ints) -> Ints:
    """One running error of each forecast, in Q8 counts."""
    return np.maximum(forecasts, LEAST_LEVEL) * errors[:, None] >> 4


def _hours_left(spreads: Ints, doubled: Ints, limit: int) -> Ints:
    """Until the forecast, halfway up to the end of its interval, reaches the limit.

    An observed hour that gives such a forecast, or is within a fifth of the limit, raises a warning for five days.
    """
    passes, hour = doubled >= 2 * limit, np.arange(len(spreads))
    raised = (spreads >= 0) & (passes.any(axis=1) | (5 * spreads >= 4 * limit))
    standing_h = np.maximum.accumulate(np.where(raised, hour + STANDING_H, 0)) - hour
    return np.select([passes.any(axis=1), standing_h > 0], [passes.argmax(axis=1) + 1, HORIZONS], -1)


def forecast(model: Model[Parameters], hours: Hours) -> Estimates:
    """The outputs at the end of each hour."""
    parameters = model.parameters
    known = track(hours, parameters.level, parameters.level_hours)
    network = network_forecasts(parameters.feed, model.networks.get(NETWORK), hours, known)
    middle = blend(np.array(parameters.weights), known, members(known, arma_forecasts(parameters.arma, known), network))
    width = widths(middle, running_error(hours.spread, middle[:, 0], parameters.error))
    low, high = (
        np.where(middle < 0, -1, (middle + (width * np.array(ends) + 2**15 >> 16)).clip(0, WIDEST))
        for ends in (parameters.below, parameters.above)
    )
    observed = hours.spread >= 0
    latest = held(hours.spread[observed], observed, -1)
    hours_left = np.where(latest >= parameters.limit, 0, _hours_left(hours.spread, middle + high, parameters.limit))
    scalars = {
        "hourly_spread_100uV": latest,
        "spread_warning": np.select([hours_left == 0, hours_left > 0], [Alert.OVER, Alert.EXPECTED], 0),
        "hours_left": hours_left,
        "warm_up_hours": WARM_HOURS - known.seen,
    }
    vectors = {"forecast_100uV": middle, "forecast_low_100uV": low, "forecast_high_100uV": high}
    return {name: values[:, None] for name, values in scalars.items()} | vectors


def run(model: Model[Parameters], samples: Samples, earlier: Estimates) -> Estimates:
    hours = gather(readings_in(earlier), samples.readings[CURRENT.name])
    closed = np.bincount(hours.closed_by, minlength=len(samples))
    before = {"spread_warning": 0, "warm_up_hours": WARM_HOURS}
    return {name: held(values, closed, before.get(name, -1)) for name, values in forecast(model, hours).items()}
