"""`cellwright profile`"""

from pathlib import Path

from cellwright.arguments import GaugeSource, LogSource, as_gauge, as_log, gauge_folder
from cellwright.importers import is_boosted, load_xgboost
from cellwright.readers import NO_OPTIONS
from cellwright_codegen.boosted import compile_trees
from cellwright_codegen.network import Goal, compile_graph
from cellwright_hil.emulation.network import NAME
from cellwright_hil.profile import Profile, profile_gauge, profile_network, profile_trees
from cellwright_models.errors import InputError
from cellwright_models.gauge import Gauge
from cellwright_models.logs.options import LogOptions
from cellwright_models.network.tflite_reader import load_tflite
from cellwright_models.shortages import naming_shortages


@naming_shortages()
def profile(
    subject: GaugeSource,
    cpu: str,
    *,
    log: LogSource | None = None,
    options: LogOptions = NO_OPTIONS,
    optimize: Goal = "speed",
) -> Profile:
    """The cost of one inference of a .tflite or XGBoost file, or of one update of a gauge that is fed `log`.

    With no log, a gauge gets inputs that are made from its own parameters and exercise all of it.
    """
    if isinstance(subject, Gauge) or gauge_folder(subject).is_dir():
        if optimize != "speed":
            raise InputError("--optimize is for a network. A gauge's estimators choose for themselves.")
        gauge = as_gauge(subject)
        samples = None if log is None else gauge.samples(as_log(log, options, gauge.recipe.log))
        return profile_gauge(gauge, samples, cpu)
    if log is not None:
        raise InputError("--log is for a gauge. A network is profiled on random inputs.")
    if is_boosted(subject):
        ensemble = load_xgboost(Path(subject))
        return profile_trees(ensemble, compile_trees(ensemble, NAME, optimize).files, cpu)
    graph = load_tflite(Path(subject))
    return profile_network(graph, compile_graph(graph, NAME, [cpu], optimize, str(subject)), cpu)
