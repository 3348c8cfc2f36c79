"""The forecaster as the chip runs it, once an hour. Spreads are in tenths of a millivolt."""

import enum
from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Bools, Ints, clip, compiled, held
from cellwright_models.estimators.cells import readings_in
from cellwright_models.estimators.cells.reading import WIDEST as WIDEST_READING
from cellwright_models.estimators.spread.hours import HOUR_S, LEAST_READINGS, STALE_H, Hours, gather
from cellwright_models.estimators.spread.parameters import HORIZONS, NETWORK, ONE, Arma, Feed, Parameters
from cellwright_models.estimators.spread.state import DAY_H
from cellwright_models.gauge.estimator import RESTORED, Estimates, Model, Saved, join_estimates, keep_last
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import CURRENT, Samples
from cellwright_models.network.graph import Graph, packed_offsets
from cellwright_models.network.interpreter import run_steps

FARTHEST, LEAST_LEVEL, WIDEST = 32 * ONE, 5, 32_767
RECENT_HOURS, MOST_DAYS, ERROR_HOURS, WARM_HOURS = 4, 32, 48, 6
STANDING_H = 120
FEATURE_LIMIT = 4 * ONE - 128
FORECASTS = ("forecast_100uV", "forecast_low_100uV", "forecast_high_100uV")
OUTPUTS = ("hourly_spread_100uV", "spread_warning", "hours_left", "warm_up_hours", *FORECASTS)
SAVED = (
    Saved(32, "into_hour_s", "spread.into_s", "int32_t", -HOUR_S, HOUR_S),
    Saved(33, "hour_cover_s", "spread.hour.cover_s", "uint16_t", 0, 4 * HOUR_S),
    Saved(34, "hour_median_100uV", "spread.hour.median", "int16_t", 0, WIDEST_READING),
    Saved(35, "hourly_spread_100uV", "estimate.hourly_spread_100uV", "int16_t", -1, WIDEST_READING),
    Saved(36, "spread_level", "spread.level", "int32_t", 0, WIDEST_READING << 8),
    Saved(37, "observed_hours", "spread.hours", "uint8_t", 0, 255),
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
def _departure(value: int, level: int) -> int:
    """Both are in Q8."""
    size = min(abs(value - level) * ONE // max(level, LEAST_LEVEL << 8), FARTHEST)
    return size if value > level else -size


@compiled
def _observe(state: State, spread: int, level: int, level_hours: int) -> None:
    now = state.now
    state.hours, state.days[now] = min(state.hours + 1, 255), min(state.days[now] + 1, MOST_DAYS)
    state.recent_level = _toward(state.recent_level, spread << 8, min(state.hours, RECENT_HOURS))
    state.level = _toward(state.level, spread << 8, min(state.hours, level_hours)) if level_hours else level
    state.last, state.recent = _departure(spread << 8, state.level), _departure(state.recent_level, state.level)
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


@compiled
def _toward(value: int, target: int, hours: int) -> int:
    return value + abs(target - value) // hours * (1 if target > value else -1)


def _as_track(rows: Ints) -> Track:
    return Track._make([*rows[:, :FIRST_OF_DAY].T, rows[:, FIRST_OF_DAY:]])


def track(state: State, hours: Hours, level: int, level_hours: int) -> Track:
    return _as_track(_track(state, hours.spread, level, level_hours))


@compiled
def _arma(ahead: Ints, last: Ints, age_h: Ints, response: Ints, lags: Ints) -> Ints:
    """The state is the forecast itself. An hour that was not observed brings no surprise."""
    forecasts = np.empty((len(last), HORIZONS), np.int64)
    for i in range(len(last)):
        if age_h[i] < STALE_H:
            surprise, total = last[i] - ahead[0] if age_h[i] == 0 else 0, 0
            for h in range(HORIZONS - 1):
                ahead[h] = clip(ahead[h + 1] + (surprise * response[h] + ONE // 2 >> 12), -FARTHEST, FARTHEST)
                total += ahead[h] * lags[HORIZONS - 2 - h]
            ahead[-1] = clip(total + ONE // 2 >> 12, -FARTHEST, FARTHEST)
        forecasts[i] = ahead
    return forecasts


def arma_forecasts(state: State, arma: Arma, known: Track) -> Ints:
    return _arma(state.ahead, known.last, known.age_h, np.array(arma.response), np.array(arma.lags))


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


def network_forecasts(state: State, feed: Feed, network: Graph | None, hours: Hours, known: Track) -> Ints:
    forecasts, fresh = np.zeros((len(known.last), HORIZONS), np.int64), known.age_h < STALE_H
    if network:
        inputs = features(feed, hours, known)[fresh]
        places = packed_offsets(network.inputs[1:])
        states = [state.states[at : at + each.size] for at, each in zip(places, network.inputs[1:], strict=False)]
        outputs = run_steps(network, inputs + 64 >> 7 if network.inputs[0].dtype == "int8" else inputs, states)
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
def running_error(spreads: Ints, expected: Ints, error: int) -> Ints:
    """The mean error of each hour's forecast from the hour before, as a share of it in Q20, starting from `error`."""
    errors = np.empty_like(spreads)
    for i, spread in enumerate(spreads):
        if spread >= 0 and expected[i] >= 0:
            error = _toward(error, min(abs(_departure(spread << 8, expected[i] << 8)), ONE) << 8, ERROR_HOURS)
        errors[i] = error
    return errors


def widths(forecasts: Ints, errors: Ints) -> Ints:
    """One running error of each forecast, in Q8 counts."""
    return np.maximum(forecasts, LEAST_LEVEL) * (errors[:, None] >> 8) >> 4


def _start(model: Model[Parameters], state: State) -> None:
    """What is not saved starts as it does in a new gauge."""
    parameters, feed = model.parameters, model.parameters.feed
    state.level, state.error = state.level if parameters.level_hours else parameters.level, parameters.error << 8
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
        np.where(middle < 0, -1, (middle + (width * np.array(ends) + 2**15 >> 16)).clip(0, WIDEST))
        for ends in (parameters.below, parameters.above)
    )
    return dict(zip(FORECASTS, (middle, low, high), strict=True))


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


def _forecast(model: Model[Parameters], gauge: State, hours: Hours) -> Estimates:
    """The outputs at the end of each hour. The gauge's estimate becomes the last of them."""
    parameters, state, estimate, observed = model.parameters, gauge.spread, gauge.estimate, hours.spread >= 0
    if observed[0] and not state.hours:
        _start(model, state)
    known = track(state, hours, parameters.level, parameters.level_hours)
    outputs = _publish(model, gauge, hours, known)

    # The limit is expected once the forecast, halfway up to the end of its interval, reaches it. An observed hour
    # that gives such a forecast, or is within a fifth of the limit, raises a warning for five days.
    passes = outputs["forecast_100uV"] + outputs["forecast_high_100uV"] >= 2 * parameters.limit
    passes_h = np.where(passes.any(axis=1), passes.argmax(axis=1) + 1, 0)
    is_raised = observed & ((passes_h > 0) | (5 * hours.spread >= 4 * parameters.limit))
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
    parameters, state, estimate, hour = model.parameters, gauge.spread, gauge.estimate, gauge.spread.hour
    if name != RESTORED and name not in (saved.name for saved in SAVED):
        return
    if hour.cover_s and not hour.taken:
        hour.taken, hour.centre_mV = LEAST_READINGS, LEAST_READINGS * parameters.feed.centre_mV
    if hour.cover_s and (name in (RESTORED, "hour_median_100uV") or not hour.count):
        hour.kept[0], hour.count = hour.median, 1

    _start(model, state)
    state.recent_level = max(estimate.hourly_spread_100uV, 0) << 8
    state.last = state.recent = _departure(state.recent_level, state.level)
    row = np.empty((1, FIRST_OF_DAY + DAY_H), np.int64)
    _known(state, row[0])
    keep_last(estimate, _publish(model, gauge, Hours(*np.array([[-1], [0], [0], [0]])), _as_track(row)))
    keep_last(estimate, _warn(parameters.limit, *np.array([[estimate.hourly_spread_100uV], [0], [state.standing_h]])))
