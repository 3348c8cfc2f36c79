"""SOC from one sample's current, voltage and temperature, by a 3-5-5-1 feed-forward network."""

from cellwright_models.gauge.estimator import SOC, SOC_FLAGS, Estimator
from cellwright_models.in_c import CEnum
from cellwright_models.logs.truth import on_record_charge
from cellwright_models.papers.ffbpn.exercise import exercise, usual
from cellwright_models.papers.ffbpn.fitting import Settings, fit, split_rows
from cellwright_models.papers.ffbpn.presentation import PRESENTATION
from cellwright_models.papers.ffbpn.reference import INPUTS, NETWORK, Flag, Parameters, run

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
    truth=lambda model, log, cell: on_record_charge(log, cell),
    networks=(NETWORK,),
    error=lambda model: model.scores["validation"][model.scores["precision"]]["rmse"],
    tunable={"restarts": (1, 16)},
    usual=usual,
    exercise=exercise,
    presentation=PRESENTATION,
    enums=(CEnum(Flag, "cw_soc_flag", "CW_SOC_"),),
    constants_in=__name__,
)
