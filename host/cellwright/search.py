"""The search for the settings of one estimator that give the least error on the data held out."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from cellwright.progress import Progress, under
from cellwright_models.errors import CheckError, InputError
from cellwright_models.gauge import fit_gauge
from cellwright_models.gauge.recipe import Recipe
from cellwright_models.gauge.registry import registered
from cellwright_models.logs.log import Log
from cellwright_models.papers.searches import SEARCHES, value_at
from cellwright_models.settings import Table, validate
from cellwright_models.shortages import ShortageError, naming_shortages

Ranges = Mapping[str, tuple[float, float]]


class Trial(Table):
    settings: dict[str, int | float]
    error: float | None
    """None if its training failed."""
    failure: str = ""


def run_trials(
    recipe: Recipe,
    estimator: str,
    ranges: Ranges,
    logs: Sequence[Log],
    search: str,
    seed: int,
    budget: int,
    progress: Progress,
    earlier: Sequence[Trial] = (),
) -> Iterator[Trial]:
    """Gives each trial after the `earlier` ones as it ends. The first of all is the recipe as it is."""
    done, points, error = list(earlier), SEARCHES[search](len(ranges), seed), math.inf
    for number in range(budget):
        settings = {}
        if number:
            shares = (points.send(error) if number > 1 else next(points)).tolist()
            settings = {key: value_at(share, *ends) for (key, ends), share in zip(ranges.items(), shares, strict=True)}
        if number >= len(done):
            same = next((each for each in done if each.settings == settings), None)
            heading = f"Trial {number + 1} of {budget}"
            done.append(same or _try(recipe, estimator, settings, logs, under(progress, heading)))
            yield done[-1]
        error = error_of(done[number])


def error_of(trial: Trial) -> float:
    return math.inf if trial.error is None else trial.error


def ranges_to_search(recipe: Recipe, vary: Ranges) -> tuple[str, dict[str, tuple[float, float]]]:
    """The one estimator that is tuned, which is the last that can be unless `vary` names another."""
    tunable = [name for name in recipe.settings if registered()[name].tunable]
    names = {key.partition(".")[0] for key in vary} or set(tunable[-1:])
    if len(names) != 1 or not names <= set(tunable):
        raise InputError(f"--vary takes ESTIMATOR.SETTING=LOW:HIGH, all for one of: {', '.join(tunable) or 'none'}.")
    (name,) = names
    ranges = {key.partition(".")[2]: ends for key, ends in vary.items()} or dict(registered()[name].tunable)
    for key, ends in ranges.items():
        low, high = (getattr(with_settings(recipe, name, {key: end}).settings[name], key) for end in ends)
        if not low < high:
            raise InputError(f"--vary {name}.{key}: the low end must come first.")
        ranges[key] = (low, high)
    return name, ranges


def with_settings(recipe: Recipe, name: str, settings: Mapping[str, float]) -> Recipe:
    table = validate(registered()[name].settings, recipe.settings[name].model_dump() | dict(settings), f"--vary {name}")
    return replace(recipe, settings=recipe.settings | {name: table})


def _try(recipe: Recipe, name: str, settings: dict[str, float], logs: Sequence[Log], progress: Progress) -> Trial:
    """Settings that cannot be trained are a failed trial, unless they are the user's own."""
    try:
        with naming_shortages():
            gauge = fit_gauge(with_settings(recipe, name, settings), logs, progress, is_trial=True)
    except (CheckError, InputError) as failure:
        # A shortage is no fault of the settings, and stored as one it would keep them from being tried again.
        if isinstance(failure, ShortageError) or (isinstance(failure, InputError) and not settings):
            raise
        return Trial(settings=settings, error=None, failure=str(failure))
    if (error := registered()[name].error(gauge.models[name])) is None:
        return Trial(settings=settings, error=None, failure="no data is held out to score it on.")
    return Trial(settings=settings, error=error)
