"""`cellwright tune`"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import tomli_w

from cellwright.arguments import LogSource
from cellwright.commands.train import training_logs, with_cell
from cellwright.defaults import DEFAULT_RECIPE
from cellwright.output_files import Kind, writing
from cellwright.progress import Progress, silent
from cellwright.readers import NO_OPTIONS
from cellwright.results import Tuned
from cellwright.search import Ranges, Trial, error_of, ranges_to_search, run_trials, with_settings
from cellwright_models.errors import CheckError, InputError, check_format
from cellwright_models.gauge.recipe import Recipe, load_recipe, parse_recipe, recipe_file
from cellwright_models.logs.options import LogOptions
from cellwright_models.papers.searches import SEARCHES
from cellwright_models.settings import Table

MOST_TRIALS = 10_000
HEADING = "# Written by `cellwright tune`.\n"
TUNED_RECIPE = Kind("a recipe that `tune` wrote", lambda line: line.startswith(HEADING.strip().encode()))
TRIALS_FORMAT = 1


class _Journal(Table):
    format: Literal[1] = 1
    search: dict[str, Any]
    trials: list[Trial]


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
    name, ranges = ranges_to_search(given, vary or {})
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

        resumed = len(done)
        for trial in run_trials(given, name, ranges, loaded, search, seed, trials, progress, tuple(done)):
            done.append(trial)
            if journal:
                journal.write_at_once(_Journal(search=identity, trials=done).model_dump_json(indent=1).encode())

        if (best := min(done, key=error_of)).error is None:
            raise CheckError(f"every trial failed. The first: {best.failure}")
        chosen = with_settings(given, name, best.settings)
        if staged:
            staged.write((HEADING + tomli_w.dumps(_stated(chosen.to_dict()))).encode())
    return Tuned(chosen, name, done, best, resumed)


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
