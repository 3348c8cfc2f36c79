"""The scripts that made the stored samples. They run under the release, in which some modules had other names."""

import importlib
import importlib.util
import sys

NAMES_IN_THE_RELEASE = {
    "gauge.estimator": "estimator",
    "gauge.recipe": "recipe",
    "logs.log": "log",
    "logs.samples": "samples",
}

if importlib.util.find_spec("cellwright_models.logs") is None:
    for present, released in NAMES_IN_THE_RELEASE.items():
        sys.modules[f"cellwright_models.{present}"] = importlib.import_module(f"cellwright_models.{released}")
