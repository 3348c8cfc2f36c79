"""`cellwright configure`"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cellwright.arguments import GaugeSource, as_gauge
from cellwright.output_files import writing
from cellwright_models import pack
from cellwright_models.errors import InputError, check_format
from cellwright_models.estimator import Training
from cellwright_models.gauge import Gauge
from cellwright_models.gauge_folder import write_gauge
from cellwright_models.pack.parameters import Settings
from cellwright_models.recipe import read_toml
from cellwright_models.settings import validate

FORMAT = 1
"""Of a settings file. It is no setting, so it reaches neither the gauge's recipe nor its hash."""


def configure(gauge: GaugeSource, settings: str | Path | Mapping[str, Any], output: str | Path | None = None) -> Gauge:
    """The gauge for a pack of its cells, with no retraining. `settings` is a TOML file, or its keys and values."""
    with writing() as outputs:
        outputs.protect_gauge(gauge)
        outputs.protect(settings)
        staged = outputs.gauge(output)
        configured = _configured(as_gauge(gauge), settings)
        if staged:
            write_gauge(configured, staged)
    return configured


def _configured(gauge: Gauge, settings: str | Path | Mapping[str, Any]) -> Gauge:
    if "soc" not in gauge.models:
        raise InputError("a pack needs a gauge of the soc or capacity recipe.")
    place, values = (
        ("settings", settings) if isinstance(settings, Mapping) else (str(settings), read_toml(Path(settings)))
    )
    check_format(values, FORMAT, "pack settings", place)
    product = validate(Settings, {key: value for key, value in values.items() if key != "format"}, place)
    try:
        model = pack.fit(product, Training((), gauge.recipe.cell, gauge.recipe.seed, earlier=gauge.models))
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    recipe = replace(gauge.recipe, settings=gauge.recipe.settings | {"pack": product})
    return replace(gauge, recipe=recipe, models=gauge.models | {"pack": model})
