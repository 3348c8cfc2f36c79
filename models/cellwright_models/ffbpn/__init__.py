"""SOC from one sample's current, voltage and temperature, by a 3-5-5-1 feed-forward network."""

from cellwright_models.estimator import SOC, SOC_FLAGS, Estimator
from cellwright_models.ffbpn.exercise import exercise, usual
from cellwright_models.ffbpn.fitting import Settings, fit, split_rows
from cellwright_models.ffbpn.reference import INPUTS, NETWORK, Parameters, run
from cellwright_models.truth import true_soc

ESTIMATOR = Estimator(
    "ffbpn",
    Settings,
    Parameters,
    fit,
    run,
    inputs=INPUTS,
    outputs=(SOC, SOC_FLAGS),
    needs=("sampler",),
    check=split_rows,
    truth=lambda model, log, cell: true_soc(log, cell),
    networks=(NETWORK,),
    error=lambda model: model.scores["validation"][model.scores["precision"]]["rmse"],
    tunable={"restarts": (1, 16)},
    usual=usual,
    exercise=exercise,
)
