"""Cellwright turns battery logs into a fuel gauge for a microcontroller.

Each command of the `cellwright` program is a function here. They load on first use, which keeps the program quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

DEFAULT_RECIPE = "soc"

if TYPE_CHECKING:
    from cellwright.arguments import load_gauge as load_gauge
    from cellwright.compiling import compile_network as compile_network
    from cellwright.configuring import configure as configure
    from cellwright.converting import convert as convert
    from cellwright.datasets import download as download
    from cellwright.demonstration import demo as demo
    from cellwright.diagnosing import diagnose as diagnose
    from cellwright.evaluating import evaluate as evaluate
    from cellwright.exporting import export as export
    from cellwright.generating import generate as generate
    from cellwright.inspecting import inspect as inspect
    from cellwright.monitoring import monitor as monitor
    from cellwright.papers import reproduce as reproduce
    from cellwright.profiling import profile as profile
    from cellwright.readers import read_log as read_log
    from cellwright.readers import read_logs as read_logs
    from cellwright.running import replay as replay
    from cellwright.running import run as run
    from cellwright.tool_check import doctor as doctor
    from cellwright.training import train as train
    from cellwright.tuning import tune as tune
    from cellwright_models.errors import CheckError as CheckError
    from cellwright_models.errors import InputError as InputError
    from cellwright_models.logs.options import LogOptions as LogOptions

_HOMES = {
    "CheckError": "cellwright_models.errors",
    "InputError": "cellwright_models.errors",
    "LogOptions": "cellwright_models.logs.options",
    "compile_network": "cellwright.compiling",
    "configure": "cellwright.configuring",
    "convert": "cellwright.converting",
    "demo": "cellwright.demonstration",
    "diagnose": "cellwright.diagnosing",
    "doctor": "cellwright.tool_check",
    "download": "cellwright.datasets",
    "evaluate": "cellwright.evaluating",
    "export": "cellwright.exporting",
    "generate": "cellwright.generating",
    "inspect": "cellwright.inspecting",
    "load_gauge": "cellwright.arguments",
    "monitor": "cellwright.monitoring",
    "profile": "cellwright.profiling",
    "read_log": "cellwright.readers",
    "read_logs": "cellwright.readers",
    "replay": "cellwright.running",
    "reproduce": "cellwright.papers",
    "run": "cellwright.running",
    "train": "cellwright.training",
    "tune": "cellwright.tuning",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cellwright' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
