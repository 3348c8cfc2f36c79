"""Recipes: validated TOML that names the cell, the estimators and their settings."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from cellwright_models.errors import InputError, check_format
from cellwright_models.log_options import LogOptions
from cellwright_models.registry import lay_out
from cellwright_models.settings import Cell, Table, validate

FORMAT = 1
BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}


class _Document(Table):
    format: Literal[1] = 1
    seed: int = Field(default=0, ge=0)
    cell: Cell = Cell()
    log: LogOptions = LogOptions()
    estimators: dict[str, dict[str, Any]] = Field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    cell: Cell
    log: LogOptions
    seed: int
    settings: dict[str, Table]
    """For each estimator, in update order."""

    def to_dict(self) -> dict[str, Any]:
        """Every setting spelled out, so that a stored recipe does not depend on today's defaults."""
        estimators = {name: table.model_dump() for name, table in self.settings.items()}
        return _Document(seed=self.seed, cell=self.cell, log=self.log, estimators=estimators).model_dump(mode="json")


def parse_recipe(values: Any, place: str) -> Recipe:
    check_format(values, FORMAT, "recipe", place)
    document = validate(_Document, values, place)
    try:
        estimators = lay_out(document.estimators).estimators
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    settings = {
        each.name: validate(each.settings, document.estimators.get(each.name, {}), f"{place}: [estimators.{each.name}]")
        for each in estimators
    }
    return Recipe(document.cell, document.log, document.seed, settings)


def recipe_file(name_or_file: str | Path | Recipe) -> Path | None:
    return None if isinstance(name_or_file, Recipe) else BUILT_IN.get(str(name_or_file), Path(name_or_file))


def load_recipe(name_or_file: str | Path | Recipe) -> Recipe:
    if isinstance(name_or_file, Recipe):
        return name_or_file
    if not ((path := recipe_file(name_or_file)) and path.is_file()):
        raise InputError(f"{name_or_file}: no such recipe. Give a TOML file, or one of {', '.join(BUILT_IN)}.")
    return parse_recipe(read_toml(path), str(name_or_file))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path}: not valid TOML in UTF-8: {error}.") from None
