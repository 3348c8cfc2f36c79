"""`cellwright tune`"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import tomli_w

from cellwright import DEFAULT_RECIPE
from cellwright.arguments import LogSource, Progress, silent, under
from cellwright.output_files import Kind, writing
from cellwright.readers import NO_OPTIONS
from cellwright.training import training_logs, with_cell
from cellwright_models.errors import CheckError, InputError, check_format
from cellwright_models.gauge import fit_gauge
from cellwright_models.log import Log
from cellwright_models.log_options import LogOptions
from cellwright_models.recipe import Recipe, load_recipe, parse_recipe, recipe_file
from cellwright_models.registry import ESTIMATORS
from cellwright_models.searches import SEARCHES, value_at
from cellwright_models.settings import Table, validate
from cellwright_models.shortages import ShortageError, naming_shortages

Ranges = Mapping[str, tuple[float, float]]
MOST_TRIALS = 10_000
HEADING = "# Written by `cellwright tune`.\n"
TUNED_RECIPE = Kind("a recipe that `tune` wrote", lambda line: line.startswith(HEADING.strip().encode()))
TRIALS_FORMAT = 1


class Trial(Table):
    settings: dict[str, int | float]
    error: float | None
    """None if its training failed."""
    failure: str = ""


class _Journal(Table):
    format: Literal[1] = 1
    search: dict[str, Any]
    trials: list[Trial]


@dataclass(frozen=True)
class Tuned:
    recipe: Recipe
    estimator: str
    trials: list[Trial]
    """The first is the recipe as it was given."""
    best: Trial
    resumed: int


def tune(
    logs: LogSource | Sequence[LogSource],
    output: str | Path | None = None,
    *,
    recipe: str | Path | Recipe = DEFAULT_RECIPE,
    search: str = "trex",
    trials: int = 20,
    vary: Ranges | None = None,
    capacity_ah: float | None = None,
    seed: int = 0,
    options: LogOptions = NO_OPTIONS,
    progress: Progress = silent,
) -> Tuned:
    """Search for the settings with the least error on the data held out, and write that recipe to `output`.

    `vary` has a range for each setting, as in {"qgan.width": (8, 48)}. Each trial is kept beside `output` as it ends,
    and the same call goes on from there.
    """
    given = with_cell(load_recipe(recipe), capacity_ah)
    if search not in SEARCHES or not 1 <= trials <= MOST_TRIALS or seed < 0:
        raise InputError(f"--search is one of {', '.join(SEARCHES)}; --trials 1 to {MOST_TRIALS:,}; --seed 0 or more.")
    name, ranges = _ranges(given, vary or {})
    with writing() as outputs:
        outputs.protect(recipe_file(recipe))
        outputs.protect_logs(logs)
        staged = outputs.file(output, TUNED_RECIPE)
        journal = staged and outputs.claim_file(staged.path.with_name(f"{staged.path.name}.trials.json"))
        outputs.protect_logs(loaded := training_logs(logs, options, given))
        identity = {
            "recipe": given.to_dict(),
            "logs": sorted(log.digest() for log in loaded),
            "ranges": ranges,
            "search": search,
            "seed": seed,
        }
        done = _resume(journal.path, json.loads(json.dumps(identity))) if journal else []

        points, resumed, error = SEARCHES[search](len(ranges), seed), len(done), math.inf
        for number in range(trials):
            settings = {}
            if number:
                shares = (points.send(error) if number > 1 else next(points)).tolist()
                settings = {
                    key: value_at(share, *ends) for (key, ends), share in zip(ranges.items(), shares, strict=True)
                }
            if number >= len(done):
                same = next((each for each in done if each.settings == settings), None)
                heading = f"Trial {number + 1} of {trials}"
                done.append(same or _try(given, name, settings, loaded, under(progress, heading)))
                if journal:
                    journal.write_at_once(_Journal(search=identity, trials=done).model_dump_json(indent=1).encode())
            error = _error_of(done[number])

        if (best := min(done, key=_error_of)).error is None:
            raise CheckError(f"every trial failed. The first: {best.failure}")
        chosen = _changed(given, name, best.settings)
        if staged:
            staged.write((HEADING + tomli_w.dumps(_stated(chosen.to_dict()))).encode())
    return Tuned(chosen, name, done, best, resumed)


def _error_of(trial: Trial) -> float:
    return math.inf if trial.error is None else trial.error


def _ranges(recipe: Recipe, vary: Ranges) -> tuple[str, dict[str, tuple[float, float]]]:
    """The one estimator that is tuned, which is the last that can be unless `vary` names another."""
    tunable = [name for name in recipe.settings if ESTIMATORS[name].tunable]
    names = {key.partition(".")[0] for key in vary} or set(tunable[-1:])
    if len(names) != 1 or not names <= set(tunable):
        raise InputError(f"--vary takes ESTIMATOR.SETTING=LOW:HIGH, all for one of: {', '.join(tunable) or 'none'}.")
    (name,) = names
    ranges = {key.partition(".")[2]: ends for key, ends in vary.items()} or dict(ESTIMATORS[name].tunable)
    for key, ends in ranges.items():
        low, high = (getattr(_changed(recipe, name, {key: end}).settings[name], key) for end in ends)
        if not low < high:
            raise InputError(f"--vary {name}.{key}: the low end must come first.")
        ranges[key] = (low, high)
    return name, ranges


def _changed(recipe: Recipe, name: str, settings: Mapping[str, float]) -> Recipe:
    table = validate(ESTIMATORS[name].settings, recipe.settings[name].model_dump() | dict(settings), f"--vary {name}")
    return replace(recipe, settings=recipe.settings | {name: table})


def _try(recipe: Recipe, name: str, settings: dict[str, float], logs: Sequence[Log], progress: Progress) -> Trial:
    """Settings that cannot be trained are a failed trial, unless they are the user's own."""
    try:
        with naming_shortages():
            gauge = fit_gauge(_changed(recipe, name, settings), logs, progress, is_trial=True)
    except (CheckError, InputError) as failure:
        # A shortage is no fault of the settings, and stored as one it would keep them from being tried again.
        if isinstance(failure, ShortageError) or (isinstance(failure, InputError) and not settings):
            raise
        return Trial(settings=settings, error=None, failure=str(failure))
    if (error := ESTIMATORS[name].error(gauge.models[name])) is None:
        return Trial(settings=settings, error=None, failure="no data is held out to score it on.")
    return Trial(settings=settings, error=error)


def _resume(journal: Path, identity: dict[str, Any]) -> list[Trial]:
    if not journal.exists():
        return []
    try:
        check_format(values := json.loads(journal.read_bytes()), TRIALS_FORMAT, "trials", journal)
        stored = _Journal.model_validate(values)
    except (RecursionError, ValueError):
        raise InputError(f"{journal}: it is damaged, or holds no trials. Move it away to start anew.") from None
    # Parsed again, the stored recipe gains the default of each setting that has been added since.
    search = stored.search | {"recipe": parse_recipe(stored.search.get("recipe"), f"{journal}: recipe").to_dict()}
    if differing := [key for key in identity if search.get(key) != identity[key]]:
        raise InputError(f"{journal}: it is of a search with another {differing[0]!r}. Name another output.")
    return list(stored.trials)


def _stated(values: dict[str, Any]) -> dict[str, Any]:
    """TOML has no null."""
    return {key: _stated(each) if isinstance(each, dict) else each for key, each in values.items() if each is not None}
