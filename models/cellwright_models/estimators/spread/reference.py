"""The forecaster as the chip runs it, once an hour. Spreads are in tenths of a millivolt."""

import enum
from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Bools, Ints, clip, compiled, held
from cellwright_models.estimators.cells import readings_in
from cellwright_models.estimators.cells.reading import WIDEST as WIDEST_READING
from cellwright_models.estimators.spread.hours import HOUR_S, LEAST_READINGS, STALE_H, Hours, gather
from cellwright_models.estimators.spread.parameters import (
    DEPARTURE_BITS,
    GAIN_BITS,
    HORIZONS,
    LEVEL_BITS,
    NETWORK,
    ONE,
    OUTPUT_GAIN_BITS,
    Arma,
    Feed,
    Parameters,
)
from cellwright_models.estimators.spread.state import DAY_H
from cellwright_models.gauge.estimator import RESTORED, Estimates, Model, Saved, join_estimates, keep_last
from cellwright_models.gauge.state import State
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import CURRENT, Samples
from cellwright_models.network.graph import Graph, packed_offsets
from cellwright_models.network.interpreter import run_steps

FARTHEST: Shared[int] = 32 * ONE
"""A departure is limited to this either way, so that the blend's sum fits an int32."""
LEAST_LEVEL: Shared[int] = 5
"""Departures are relative to at least this spread, which is 0.5 mV, as a smaller one is noise."""
WIDEST: Shared[int] = 2**15 - 1
"""A forecast is limited to this, so that it fits an int16."""
RECENT_HOURS: Shared[int] = 4
"""The recent level is a mean of this many observed hours."""
MOST_HOURS: Shared[int] = 2**8 - 1
"""Observed hours are counted up to this."""
MOST_DAYS: Shared[int] = 32
"""The usual departure at a time of day is a mean of about this many days."""
ERROR_HOURS: Shared[int] = 48
"""The running error is a mean of this many observed hours."""
WARM_HOURS: Shared[int] = 6
"""The forecast is rough until this many hours have been observed."""
STANDING_H: Shared[int] = 5 * DAY_H
"""A warning stands for this many hours, as what raised it may come again on any day."""
NEAR_FIFTHS: Shared[int] = 4
"""An observed hour that reaches this many fifths of the limit raises a warning."""
INT8_SHIFT: Shared[int] = 7
"""An int8 network takes its inputs in Q5, which is this many bits less than Q12."""
FEATURE_LIMIT: Shared[int] = (2**7 - 1) << INT8_SHIFT
"""An input of the network is limited to this either way, so that it fits an int8 network too."""
AGE_FEATURE_PER_H: Shared[int] = ONE // 16
"""The network sees the age of the last observed hour in units of 16 hours."""
REACH_BITS: Shared[int] = LEVEL_BITS + GAIN_BITS
"""The fraction bits of a running error times an end of the interval."""
FORECASTS = ("forecast_100uV", "forecast_low_100uV", "forecast_high_100uV")
OUTPUTS = ("hourly_spread_100uV", "spread_warning", "hours_left", "warm_up_hours", *FORECASTS)
SAVED = (
    Saved(32, "into_hour_s", "spread.into_s", "int32_t", -HOUR_S, HOUR_S),
    Saved(33, "hour_cover_s", "spread.hour.cover_s", "uint16_t", 0, 4 * HOUR_S),
    Saved(34, "hour_median_100uV", "spread.hour.median", "int16_t", 0, WIDEST_READING),
    Saved(35, "hourly_spread_100uV", "estimate.hourly_spread_100uV", "int16_t", -1, WIDEST_READING),
    Saved(36, "spread_level", "spread.level", "int32_t", 0, WIDEST_READING << LEVEL_BITS),
    Saved(37, "observed_hours", "spread.hours", "uint8_t", 0, MOST_HOURS),
    Saved(38, "fresh_hours", "spread.fresh_h", "uint8_t", 0, STALE_H),
    Saved(39, "warm_up_hours", "estimate.warm_up_hours", "uint8_t", 0, WARM_HOURS),
    Saved(40, "standing_hours", "spread.standing_h", "uint8_t", 0, STANDING_H),
)


class Alert(enum.IntEnum):
    """The values of spread_warning."""

    EXPECTED = 1
    """The spread may reach its limit in hours_left."""
    OVER = 2
    """The spread of the last observed hour reached the limit."""


class Track(NamedTuple):
    """What is known at the end of each hour. `last`, `recent` and the days are departures from the level."""

    level: Ints
    age_h: Ints
    """Since the last observed hour, up to STALE_H, which it also is before the first."""
    last: Ints
    recent: Ints
    usual: Ints
    """At the time of day of the last observed hour."""
    day: Ints
    """The usual departure at each of the next 24 hours."""


FIRST_OF_DAY = len(Track._fields) - 1


@compiled
def _toward(value: int, target: int, hours: int) -> int:
    """One step of a running mean over that many hours. The step is rounded toward 0, as C divides."""
    return value + (abs(target - value) // hours) * (1 if target > value else -1)


@compiled
def _departure(value: int, level: int) -> int:
    """The distance of a value from a level, as a fraction of that level in Q12. Both are given in Q8."""
    size = min(abs(value - level) * ONE // max(level, LEAST_LEVEL << LEVEL_BITS), FARTHEST)
    return size if value > level else -size


@compiled
def _observe(state: State, spread: int, level: int, level_hours: int) -> None:
    now = state.now
    state.hours, state.days[now] = min(state.hours + 1, MOST_HOURS), min(state.days[now] + 1, MOST_DAYS)
    state.recent_level = _toward(state.recent_level, spread << LEVEL_BITS, min(state.hours, RECENT_HOURS))
    state.level = _toward(state.level, spread << LEVEL_BITS, min(state.hours, level_hours)) if level_hours else level
    state.last, state.recent = (
        _departure(spread << LEVEL_BITS, state.level),
        _departure(state.recent_level, state.level),
    )
    state.usual = state.day[now] = _toward(state.day[now], min(state.last, WIDEST), state.days[now] + 1)


@compiled
def _known(state: State, row: Ints) -> None:
    """Fills in a row of `Track`."""
    row[:FIRST_OF_DAY] = (state.level, STALE_H - state.fresh_h, state.last, state.recent, state.usual)
    row[FIRST_OF_DAY:] = np.roll(state.day, -state.now)


@compiled
def _track(state: State, spreads: Ints, level: int, level_hours: int) -> Ints:
    rows = np.empty((len(spreads), FIRST_OF_DAY + DAY_H), np.int64)
    for i, spread in enumerate(spreads):
        if spread >= 0:
            _observe(state, spread, level, level_hours)
        state.fresh_h, state.now = STALE_H if spread >= 0 else max(state.fresh_h - 1, 0), (state.now + 1) % DAY_H
        _known(state, rows[i])
    return rows


def _as_track(rows: Ints) -> Track:
    return Track._make([*rows[:, :FIRST_OF_DAY].T, rows[:, FIRST_OF_DAY:]])


def track(state: State, hours: Hours, level: int, level_hours: int) -> Track:
    return _as_track(_track(state, hours.spread, level, level_hours))


@compiled
def _step_arma(ahead: Ints, response: Ints, lags: Ints, innovation: int) -> None:
    """The state is the forecast itself. It moves on an hour, and the autoregression gives its new last hour."""
    total = ONE // 2
    for h in range(HORIZONS - 1):
        added = (innovation * response[h] + ONE // 2) >> DEPARTURE_BITS
        ahead[h] = clip(ahead[h + 1] + added, -FARTHEST, FARTHEST)
        total += ahead[h] * lags[HORIZONS - 2 - h]
    ahead[-1] = clip(total >> DEPARTURE_BITS, -FARTHEST, FARTHEST)


@compiled
def _arma(ahead: Ints, last: Ints, age_h: Ints, response: Ints, lags: Ints) -> Ints:
    """An hour that was not observed brings no innovation."""
    forecasts = np.empty((len(last), HORIZONS), np.int64)
    for i in range(len(last)):
        if age_h[i] < STALE_H:
            _step_arma(ahead, response, lags, last[i] - ahead[0] if age_h[i] == 0 else 0)
        forecasts[i] = ahead
    return forecasts


def arma_forecasts(state: State, arma: Arma, known: Track) -> Ints:
    return _arma(state.ahead, known.last, known.age_h, np.array(arma.response), np.array(arma.lags))


def features(feed: Feed, hours: Hours, known: Track) -> Ints:
    """In Q12: the last observed value, a mask and its age; then the load, the cell voltage and the time of day."""
    observed = known.age_h == 0
    columns = [
        (known.last * feed.spread_gain) >> GAIN_BITS,
        ONE * ~observed,
        known.age_h * AGE_FEATURE_PER_H,
        (hours.load * feed.load_gain) >> GAIN_BITS,
        ((hours.centre_mV - feed.centre_mV) * (hours.centre_mV > 0) * feed.centre_gain) >> GAIN_BITS,
        (known.day[:, -1] * feed.spread_gain) >> GAIN_BITS,
        (known.day[:, 0] * feed.spread_gain) >> GAIN_BITS,
    ]
    return np.stack(columns[: feed.inputs], axis=1).clip(-FEATURE_LIMIT, FEATURE_LIMIT)


def network_forecasts(state: State, feed: Feed, network: Graph | None, hours: Hours, known: Track) -> Ints:
    forecasts, fresh = np.zeros((len(known.last), HORIZONS), np.int64), known.age_h < STALE_H
    if network:
        inputs = features(feed, hours, known)[fresh]
        places = packed_offsets(network.inputs[1:])
        states = [state.states[at : at + each.size] for at, each in zip(places, network.inputs[1:], strict=False)]
        outputs = run_steps(
            network,
            (inputs + (1 << (INT8_SHIFT - 1))) >> INT8_SHIFT if network.inputs[0].dtype == "int8" else inputs,
            states,
        )
        forecasts[fresh] = (((outputs - feed.output_zero_point) * feed.output_gain) >> OUTPUT_GAIN_BITS).clip(
            -FARTHEST, FARTHEST
        )
    return forecasts


def members(known: Track, arma: Ints, network: Ints) -> Ints:
    """As (hours, horizons, members), in the order of `Member`."""
    last, recent, usual = known.last[:, None], known.recent[:, None], known.usual[:, None]
    return np.stack(np.broadcast_arrays(last, recent, known.day, known.day + last - usual, arma, network), axis=2)


def blend(weights: Ints, known: Track, departures: Ints) -> Ints:
    """-1 while stale."""
    level, departure = known.level[:, None], np.einsum("ihm,hm->ih", departures, weights) >> DEPARTURE_BITS
    forecasts = (
        (
            level
            + ((departure * np.maximum(level, LEAST_LEVEL << LEVEL_BITS)) >> DEPARTURE_BITS)
            + (1 << (LEVEL_BITS - 1))
        )
        >> LEVEL_BITS
    ).clip(0, WIDEST)
    return np.where(known.age_h[:, None] < STALE_H, forecasts, -1)


@compiled
def running_error(spreads: Ints, expected: Ints, error: int) -> Ints:
    """The mean error of each hour's forecast from the hour before, as a share of it in Q20, starting from `error`."""
    errors = np.empty_like(spreads)
    for i, spread in enumerate(spreads):
        if spread >= 0 and expected[i] >= 0:
            error = _toward(
                error,
                min(abs(_departure(spread << LEVEL_BITS, expected[i] << LEVEL_BITS)), ONE) << LEVEL_BITS,
                ERROR_HOURS,
            )
        errors[i] = error
    return errors


def widths(forecasts: Ints, errors: Ints) -> Ints:
    """One running error of each forecast, in Q8 counts."""
    return (np.maximum(forecasts, LEAST_LEVEL) * (errors[:, None] >> LEVEL_BITS)) >> (DEPARTURE_BITS - LEVEL_BITS)


def _start(model: Model[Parameters], state: State) -> None:
    """What is not saved starts as it does in a new gauge."""
    parameters, feed = model.parameters, model.parameters.feed
    state.level, state.error = (
        state.level if parameters.level_hours else parameters.level,
        parameters.error << LEVEL_BITS,
    )
    zero_points = np.repeat(feed.state_zero_points, feed.state_stride)
    state.states[: len(zero_points)] = zero_points


def _publish(model: Model[Parameters], gauge: State, hours: Hours, known: Track) -> Estimates:
    """The forecasts and their intervals, at the end of each hour."""
    parameters, state = model.parameters, gauge.spread
    network = network_forecasts(state, parameters.feed, model.networks.get(NETWORK), hours, known)
    departures = members(known, arma_forecasts(state, parameters.arma, known), network)
    middle = blend(np.array(parameters.weights), known, departures)
    errors = running_error(hours.spread, np.insert(middle[:, 0], 0, gauge.estimate.forecast_100uV[0]), state.error)
    state.error, width = errors[-1], widths(middle, errors)
    low, high = (
        np.where(
            middle < 0,
            -1,
            (middle + ((width * np.array(ends) + (1 << (REACH_BITS - 1))) >> REACH_BITS)).clip(0, WIDEST),
        )
        for ends in (parameters.below, parameters.above)
    )
    return dict(zip(FORECASTS, (middle, low, high), strict=True))


def _first_to_pass(forecasts: Estimates, limit: int) -> Ints:
    """The first hour, from 1, whose forecast halfway up to the end of its interval reaches the limit; or else 0."""
    passes = forecasts["forecast_100uV"] + forecasts["forecast_high_100uV"] >= 2 * limit
    return np.where(passes.any(axis=1), passes.argmax(axis=1) + 1, 0)


def _warn(limit: int, latest: Ints, passes_h: Ints, standing_h: Ints) -> Estimates:
    hours_left = np.select([latest >= limit, passes_h > 0, standing_h > 0], [0, passes_h, HORIZONS], -1)
    warning = np.select([hours_left == 0, hours_left > 0], [Alert.OVER, Alert.EXPECTED], 0)
    return {"spread_warning": warning[:, None], "hours_left": hours_left[:, None]}


@compiled
def _count_down(state: State, warm_up_h: int, spreads: Ints, age_h: Ints, is_raised: Bools) -> tuple[Ints, Ints]:
    """For each hour: those still to observe before the forecast is settled, and those for which a warning stands."""
    warm_ups_h, standings_h = np.empty_like(spreads), np.empty_like(spreads)
    for i, spread in enumerate(spreads):
        warm_ups_h[i] = warm_up_h = WARM_HOURS if age_h[i] == STALE_H else max(warm_up_h - (spread >= 0), 0)
        standings_h[i] = state.standing_h = STANDING_H if is_raised[i] else max(state.standing_h - 1, 0)
    return warm_ups_h, standings_h


def _resume(model: Model[Parameters], gauge: State) -> None:
    """Works out all that follows from the saved values."""
    parameters, state, estimate = model.parameters, gauge.spread, gauge.estimate
    _start(model, state)
    state.recent_level = max(estimate.hourly_spread_100uV, 0) << LEVEL_BITS
    state.last = state.recent = _departure(state.recent_level, state.level)
    row = np.empty((1, FIRST_OF_DAY + DAY_H), np.int64)
    _known(state, row[0])
    keep_last(estimate, _publish(model, gauge, Hours(*np.array([[-1], [0], [0], [0]])), _as_track(row)))
    keep_last(estimate, _warn(parameters.limit, *np.array([[estimate.hourly_spread_100uV], [0], [state.standing_h]])))


def _forecast(model: Model[Parameters], gauge: State, hours: Hours) -> Estimates:
    """The outputs at the end of each hour. The gauge's estimate becomes the last of them."""
    parameters, state, estimate, observed = model.parameters, gauge.spread, gauge.estimate, hours.spread >= 0
    if observed[0] and not state.hours:
        _start(model, state)
    known = track(state, hours, parameters.level, parameters.level_hours)
    outputs = _publish(model, gauge, hours, known)

    passes_h = _first_to_pass(outputs, parameters.limit)
    # An observed hour that gives such a forecast, or is near the limit itself, raises a warning that stands.
    is_raised = observed & ((passes_h > 0) | (5 * hours.spread >= NEAR_FIFTHS * parameters.limit))
    warm_up_h, standing_h = _count_down(state, estimate.warm_up_hours, hours.spread, known.age_h, is_raised)
    latest = held(hours.spread[observed], observed, estimate.hourly_spread_100uV)
    outputs |= {"hourly_spread_100uV": latest[:, None], "warm_up_hours": warm_up_h[:, None]}
    outputs |= _warn(parameters.limit, latest, passes_h, standing_h)
    keep_last(estimate, outputs)
    return outputs


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    hours = gather(gauge.spread, readings_in(earlier), samples.readings[CURRENT.name])
    parts = [{name: np.array(gauge.estimate[name], ndmin=2) for name in OUTPUTS}]
    # A gauge starts at its first observed hour, so that begins a stretch of its own.
    for stretch in np.split(np.arange(len(hours.spread)), np.flatnonzero(hours.spread >= 0)[:1]):
        if len(stretch):
            parts.append(_forecast(model, gauge, Hours(*(column[stretch] for column in hours))))
    latest = np.cumsum(np.bincount(hours.closed_by, minlength=len(samples)))
    return {name: values[latest] for name, values in join_estimates(parts).items()}


def accepts(model: Model[Parameters], gauge: State, name: str, value: int) -> bool:
    """A fixed level cannot be set, nor the median of an hour that has no reading."""
    if name == "spread_level":
        return model.parameters.level_hours > 0
    return name != "hour_median_100uV" or gauge.spread.hour.cover_s > 0


def changed(model: Model[Parameters], gauge: State, name: str) -> None:
    """The median of an hour that was under way comes back as one reading. All else follows from the saved values."""
    parameters, hour = model.parameters, gauge.spread.hour
    if name != RESTORED and name not in (saved.name for saved in SAVED):
        return
    if hour.cover_s and not hour.taken:
        hour.taken, hour.centre_mV = LEAST_READINGS, LEAST_READINGS * parameters.feed.centre_mV
    if hour.cover_s and (name in (RESTORED, "hour_median_100uV") or not hour.count):
        hour.kept[0], hour.count = hour.median, 1
    _resume(model, gauge)
