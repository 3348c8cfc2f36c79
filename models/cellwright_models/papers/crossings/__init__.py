"""Capacity from the times at which a whole discharge crosses the sampler's levels, by three predictors."""

from cellwright_models.gauge.estimator import CAPACITY, Column, Estimator, Output
from cellwright_models.in_c import CEnum
from cellwright_models.papers.crossings.exercise import exercise, usual
from cellwright_models.papers.crossings.features import STATE
from cellwright_models.papers.crossings.fitting import Settings, fit, survey
from cellwright_models.papers.crossings.presentation import PRESENTATION
from cellwright_models.papers.crossings.reference import NETWORK, PREDICTORS, Flag, Parameters, Predictor, run

ESTIMATOR = Estimator(
    "crossings",
    Settings,
    Parameters,
    fit,
    run,
    outputs=(
        CAPACITY,
        Output(
            "predicted_uAh",
            "int32_t",
            tuple(Column(f"{name} Capacity / Ah", 10**6) for name in PREDICTORS),
            "The capacity that each CW_PREDICTOR_ gives, in microamp-hours. Each is -1 while unknown.",
            unknown=-1,
        ),
        Output(
            "crossing_flags",
            "uint8_t",
            (Column("Crossing Flags / 1"),),
            "The CW_CROSSINGS_ flag of a discharge that ended on this sample, or 0 for none.",
        ),
    ),
    needs=("sampler",),
    state=STATE,
    error=lambda model: model.scores["validation"][model.scores["best"]]["rrse"],
    tunable={"events": (16, 128)},
    check=survey,
    networks=(NETWORK,),
    usual=usual,
    exercise=exercise,
    presentation=PRESENTATION,
    enums=(
        CEnum(Predictor, "cw_predictor", "CW_PREDICTOR_"),
        CEnum(Flag, "cw_crossing_flag", "CW_CROSSINGS_"),
    ),
    constants_in=__name__,
)
