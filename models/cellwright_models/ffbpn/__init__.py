"""SOC from one sample's current, voltage and temperature, by a 3-5-5-1 feed-forward network."""

from cellwright_models.estimator import SOC, Column, Estimator, Output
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
    outputs=(SOC, Output("soc_flags", "uint8_t", (Column("SOC Flags / 1"),), "CW_SOC_ flags, or 0.")),
    needs=("sampler",),
    check=split_rows,
    truth=lambda model, log, cell: true_soc(log, cell),
    has_state=False,
    networks=(NETWORK,),
    error=lambda model: model.scores["validation"][model.scores["precision"]]["rmse"],
    tunable={"restarts": (1, 16)},
)
