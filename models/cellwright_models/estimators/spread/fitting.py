"""Fits the forecaster. Every choice is made on rolling-origin forecasts: of hours after those that were fitted."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from cellwright_models.arrays import Bools, Floats, Ints
from cellwright_models.errors import InputError
from cellwright_models.estimators import cells, counter
from cellwright_models.estimators.cells.reading import read
from cellwright_models.estimators.cells.state import STATE as CELLS_STATE
from cellwright_models.estimators.spread import networks, reference
from cellwright_models.estimators.spread.arma import fit_arma
from cellwright_models.estimators.spread.blending import interval_ends, weigh
from cellwright_models.estimators.spread.diagnostics import diagnose
from cellwright_models.estimators.spread.hours import STALE_H, Hours, gather
from cellwright_models.estimators.spread.parameters import (
    HORIZONS,
    LEVEL_BITS,
    MEMBERS,
    NETWORK,
    NO_ARMA,
    NO_FEED,
    ONE,
    Arma,
    Parameters,
    Settings,
)
from cellwright_models.estimators.spread.reference import Track
from cellwright_models.estimators.spread.scores import compare, later, naive_forecasts
from cellwright_models.estimators.spread.state import STATE
from cellwright_models.gauge.estimator import Model, Training
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import CURRENT

LEAST_HOURS, LEAST_FOR_A_NETWORK, HELPS_FROM = 24, 100, 1000
"""Observed hours: for any model, for a GRU or LSTM, and for the blend to try a network."""
ORIGINS = (0.4, 0.6, 0.8)
"""The shares of the observed hours at which the members are fitted anew."""
LEVEL_HOURS = (8, 24, 72, 200)
NETWORK_GAIN = 0.01
ARMA, NET = len(MEMBERS) - 2, len(MEMBERS) - 1


def hours_of(log: Log) -> Hours:
    """As the chip gathers them."""
    samples, earlier = counter.count_log(log, cells.INPUTS, 1)
    return gather(
        STATE.new(), read(CELLS_STATE.new(), samples, earlier["clock_flags"][:, 0]), samples.readings[CURRENT.name]
    )


def series_mV(hours: Hours) -> Floats:
    return np.where(hours.spread >= 0, hours.spread / 10, np.nan)


def hours_to_train_on(settings: Settings, training: Training) -> list[Hours]:
    parallel = pack.parameters.settings.parallel if (pack := training.earlier.get("pack")) else 1
    parts = [hours_of(replace(log, current_a=parallel * log.current_a)) for log in cells.of_packs(training.logs)]
    count = sum(int((each.spread >= 0).sum()) for each in parts)
    least = LEAST_FOR_A_NETWORK if settings.model in ("gru", "lstm") else LEAST_HOURS
    if count < least:
        raise InputError(
            f"{training.logs[0].name}: a spread is known for {count} hours, and this forecaster needs {least}. "
            "Give a longer log, or check the unit of its time."
        )
    return parts


@dataclass(frozen=True)
class _History:
    """All the logs' hours in a row, with a gap after each log that no forecast reaches over."""

    hours: Hours
    known: Track
    share: Floats
    """Of its log's observed hours, how many are behind each hour."""

    def up_to(self, share: float) -> tuple[Hours, Track]:
        """With the later hours of each log as if never observed."""
        unseen = self.share > share
        hours = self.hours._replace(spread=np.where(unseen, -1, self.hours.spread))
        return hours, self.known._replace(age_h=np.where(unseen, STALE_H, self.known.age_h))


def _history(parts: Sequence[Hours], level: int, level_hours: int) -> _History:
    parts = [
        Hours(
            *(
                np.append(column, [fill] * (STALE_H + HORIZONS))
                for column, fill in zip(each, (-1, 0, 0, 0), strict=True)
            )
        )
        for each in parts
    ]
    tracks = [reference.track(STATE.new(), each, level, level_hours) for each in parts]
    shares = [np.cumsum(each.spread >= 0) / max((each.spread >= 0).sum(), 1) for each in parts]
    return _History(
        Hours(*map(np.concatenate, zip(*parts, strict=True))),
        Track(*map(np.concatenate, zip(*tracks, strict=True))),
        np.concatenate(shares),
    )


@dataclass(frozen=True)
class _Members:
    arma: Arma
    network: networks.Trained | None

    def departures(self, history: _History) -> Ints:
        """The float network stands in for the quantized one, as it is quicker."""
        known, net = history.known, self.network
        learned = networks.float_forecasts(net.feed, net.layers, history.hours, known) if net else 0 * known.day
        return reference.members(known, reference.arma_forecasts(STATE.new(), self.arma, known), learned)


@dataclass(frozen=True)
class _Fitter:
    settings: Settings
    training: Training
    history: _History
    differenced: bool
    with_network: bool

    def members(self, share: float) -> _Members:
        settings, (hours, known) = self.settings, self.history.up_to(share)
        stage = "Fitting the forecaster" + f" to the first {share:.0%}" * (share < 1)
        self.training.progress(stage)
        arma, network = NO_ARMA, None
        if settings.model not in ("gru", "lstm"):
            orders = (
                settings.ar_order * (settings.model != "ma"),
                settings.ma_order * (settings.model in ("ma", "arma")),
            )
            arma = fit_arma(np.where(known.age_h == 0, known.last / ONE, np.nan), *orders, self.differenced)
        if self.with_network:
            network = networks.train(
                settings, hours, known, self.training.seed, lambda done: self.training.progress(f"{stage}: {done:.0%}")
            )
        return _Members(arma, network)

    def rolling(self, origins: Sequence[float]) -> Ints:
        """Each hour's departures, from the members that were fitted last before it."""
        departures = np.zeros((len(self.history.share), HORIZONS, len(MEMBERS)), np.int64)
        for origin in origins:
            rows = self.history.share > origin
            departures[rows] = self.members(origin).departures(self.history)[rows]
        return departures


def _scored(history: _History, first: float, last: float = 1) -> Bools:
    """Forecasts that are made after the share `first`, of hours up to the share `last`."""
    wanted, made = later(series_mV(history.hours)), (history.share > first) & (history.known.age_h < STALE_H)
    return np.isfinite(wanted) & made[:, None] & (later(history.share) <= last)


def _weighed(history: _History, departures: Ints, scored: Bools) -> tuple[Ints, float]:
    """The weights, and their RMSE in mV."""
    weights = weigh(departures / 1, np.where(scored, networks.wanted_departures(history.hours, history.known), np.nan))
    errors_mV = reference.blend(weights, history.known, departures) / 10 - later(series_mV(history.hours))
    return weights, float(np.sqrt(np.mean(errors_mV[scored] ** 2))) if scored.any() else 0.0


def _best_level(parts: Sequence[Hours]) -> int:
    def error(level_hours: int) -> float:
        history = _history(parts, 0, level_hours)
        return _weighed(history, _Members(NO_ARMA, None).departures(history), _scored(history, ORIGINS[0]))[1]

    return min(LEVEL_HOURS, key=error)


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    parts, is_blend = hours_to_train_on(settings, training), settings.model == "blend"
    observed = np.concatenate([each.spread[each.spread >= 0] for each in parts])
    level, level_hours = (0, _best_level(parts)) if is_blend else (round(2**LEVEL_BITS * observed.mean()), 0)
    history = _history(parts, level, level_hours)
    found = diagnose(series_mV(history.hours))
    fitter = _Fitter(
        settings,
        training,
        history,
        differenced=not is_blend and found is not None and not found.stationary,
        with_network=settings.model in ("gru", "lstm")
        or (is_blend and found is not None and len(observed) >= HELPS_FROM),
    )
    origins = ORIGINS if is_blend else ORIGINS[-1:]
    departures, scored = fitter.rolling(origins), _scored(history, origins[0])
    if not scored.any():
        raise InputError(
            f"{training.logs[0].name}: no two of its later hours are within a day, so none can be forecast."
        )

    if is_blend:
        weights, error = _weighed(history, departures, scored)
        plain = departures * (np.arange(len(MEMBERS)) != NET)
        if (simpler := _weighed(history, plain, scored))[1] * (1 - NETWORK_GAIN) <= error:
            weights, departures, fitter = simpler[0], plain, replace(fitter, with_network=False)
        early_weights = _weighed(history, departures, _scored(history, ORIGINS[0], ORIGINS[-1]))[0]
    else:
        weights = early_weights = np.tile(
            ONE * (np.arange(len(MEMBERS)) == (NET if fitter.with_network else ARMA)), (HORIZONS, 1)
        )

    final = fitter.members(1)
    parameters = Parameters(
        limit=round(10 * settings.limit_mv),
        level=level,
        level_hours=level_hours,
        arma=final.arma,
        feed=final.network.feed if final.network else NO_FEED,
        weights=tuple(map(tuple, weights.tolist())),
        **_intervals(history, reference.blend(weights, history.known, departures), scored),
    )
    series, checked = series_mV(history.hours), _scored(history, ORIGINS[-1])
    forecasts = {"gauge": reference.blend(early_weights, history.known, departures) / 10}
    forecasts |= naive_forecasts(series, float(np.nanmean(series[history.share <= ORIGINS[-1]])))
    scores = {
        "notes": _notes(settings, fitter, final, weights, len(observed)),
        "diagnostics": found and asdict(found),
        "validation": compare(forecasts, later(series), checked),
    }
    baselines: dict[str, Any] = {"mean_mv": float(observed.mean() / 10)}
    if final.network:
        baselines["float_network"] = networks.to_lists(final.network.layers)
    return Model(parameters, {NETWORK: final.network.graph} if final.network else {}, scores, baselines)


def _intervals(history: _History, forecasts: Ints, scored: Bools) -> dict[str, Any]:
    spreads = history.hours.spread
    misses = np.where(scored, later(spreads / 1) - forecasts, np.nan)
    nearest = scored.any(axis=0).argmax()
    shares = np.abs(misses[:, nearest]) / np.maximum(forecasts[:, nearest], reference.LEAST_LEVEL)
    error = round(ONE * np.nanmean(np.minimum(shares, 1)))
    expected = np.insert(np.where(scored[:, 0], forecasts[:, 0], -1), 0, -1)
    errors = reference.running_error(spreads, expected, error << LEVEL_BITS)
    below, above = interval_ends(2**LEVEL_BITS * misses / np.maximum(reference.widths(forecasts, errors), 1))
    return {"error": error, "below": tuple(below.tolist()), "above": tuple(above.tolist())}


def _notes(settings: Settings, fitter: _Fitter, final: _Members, weights: Ints, count: int) -> list[str]:
    precision = final.network and ("int8" if final.network.graph.inputs[0].dtype == "int8" else "16x8")
    notes = [f"{settings.model}{f' in {precision}' if precision else ''}, on {count:,} observed hours"]
    if fitter.differenced and not final.network:
        notes.append("the series is not stationary, so its changes are modelled")
    for hours in (1, 6, HORIZONS) if settings.model == "blend" else ():
        row = weights[hours - 1]
        shares = zip((*MEMBERS, "level"), (*row, ONE - row.sum()), strict=True)
        notes.append(
            f"at {hours} h: " + ", ".join(f"{name} {each / ONE:.0%}" for name, each in shares if each > ONE / 50)
        )
    return notes
