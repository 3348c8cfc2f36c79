"""Cellwright turns battery logs into a fuel gauge for a microcontroller.

Each command of the `cellwright` program is a function here. They load on first use, which keeps the program quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from cellwright.defaults import DEFAULT_RECIPE as DEFAULT_RECIPE

if TYPE_CHECKING:
    from cellwright.arguments import load_gauge as load_gauge
    from cellwright.commands.compile import compile_network as compile_network
    from cellwright.commands.configure import configure as configure
    from cellwright.commands.convert import convert as convert
    from cellwright.commands.demo import demo as demo
    from cellwright.commands.diagnose import diagnose as diagnose
    from cellwright.commands.doctor import doctor as doctor
    from cellwright.commands.download import download as download
    from cellwright.commands.evaluate import evaluate as evaluate
    from cellwright.commands.export import export as export
    from cellwright.commands.generate import generate as generate
    from cellwright.commands.inspect import inspect as inspect
    from cellwright.commands.monitor import monitor as monitor
    from cellwright.commands.profile import profile as profile
    from cellwright.commands.replay import replay as replay
    from cellwright.commands.reproduce import reproduce as reproduce
    from cellwright.commands.run import run as run
    from cellwright.commands.train import train as train
    from cellwright.commands.tune import tune as tune
    from cellwright.readers import read_log as read_log
    from cellwright.readers import read_logs as read_logs
    from cellwright_hil.verdict import Verdict as Verdict
    from cellwright_models.errors import CheckError as CheckError
    from cellwright_models.errors import InputError as InputError
    from cellwright_models.gauge import Gauge as Gauge
    from cellwright_models.gauge.recipe import Recipe as Recipe
    from cellwright_models.logs.log import Log as Log
    from cellwright_models.logs.options import LogOptions as LogOptions

    __version__: str

_HOMES = {
    "CheckError": "cellwright_models.errors",
    "Gauge": "cellwright_models.gauge",
    "InputError": "cellwright_models.errors",
    "Log": "cellwright_models.logs.log",
    "LogOptions": "cellwright_models.logs.options",
    "Recipe": "cellwright_models.gauge.recipe",
    "Verdict": "cellwright_hil.verdict",
    "compile_network": "cellwright.commands.compile",
    "configure": "cellwright.commands.configure",
    "convert": "cellwright.commands.convert",
    "demo": "cellwright.commands.demo",
    "diagnose": "cellwright.commands.diagnose",
    "doctor": "cellwright.commands.doctor",
    "download": "cellwright.commands.download",
    "evaluate": "cellwright.commands.evaluate",
    "export": "cellwright.commands.export",
    "generate": "cellwright.commands.generate",
    "inspect": "cellwright.commands.inspect",
    "load_gauge": "cellwright.arguments",
    "monitor": "cellwright.commands.monitor",
    "profile": "cellwright.commands.profile",
    "read_log": "cellwright.readers",
    "read_logs": "cellwright.readers",
    "replay": "cellwright.commands.replay",
    "reproduce": "cellwright.commands.reproduce",
    "run": "cellwright.commands.run",
    "train": "cellwright.commands.train",
    "tune": "cellwright.commands.tune",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'cellwright' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "__version__"])
