"""A learned model of the cell's voltage: SOC by inverting it, the sag under a load, and model mismatch."""

from cellwright_models.gauge.estimator import FULL_CENTIPERCENT, SOC, SOC_FLAGS, Column, Estimator, Model, Output, Saved
from cellwright_models.in_c import CEnum
from cellwright_models.logs.full_charges import TAIL_C_RATE
from cellwright_models.logs.log import Log
from cellwright_models.logs.truth import Truth, on_rated_capacity
from cellwright_models.papers.qgan.exercise import exercise, usual
from cellwright_models.papers.qgan.fitting import find_runs, fit
from cellwright_models.papers.qgan.parameters import NETWORK, Flag, Parameters, Settings
from cellwright_models.papers.qgan.presentation import PRESENTATION
from cellwright_models.papers.qgan.reference import INPUTS, changed, run
from cellwright_models.papers.qgan.state import STATE
from cellwright_models.settings import Cell


def truth(model: Model[Parameters], log: Log, _: Cell) -> Truth:
    parameters = model.parameters
    return on_rated_capacity(log, parameters.capacity_uAh / 1e6, parameters.charge_uV / 1e6, TAIL_C_RATE).clipped()


ESTIMATOR = Estimator(
    "qgan",
    Settings,
    Parameters,
    fit,
    run,
    inputs=INPUTS,
    outputs=(
        SOC,
        SOC_FLAGS,
        Output(
            "model_uV",
            "int32_t",
            (Column("Model Voltage / V", 10**6),),
            "The voltage that the model gives for the cell now, in microvolts. It is -1 while unknown.",
            unknown=-1,
        ),
        Output(
            "ahead_uV",
            "int32_t",
            (Column("Voltage In 10 s / V", 10**6),),
            "The cell's voltage in 10 seconds if this current holds, in microvolts. It is -1 while unknown.",
            unknown=-1,
        ),
        Output(
            "charge_limit_uA",
            "int32_t",
            (Column("Charge Limit / A", 10**6),),
            "The state of power (SOP) for charging: the largest current that is allowed for the next 10 seconds, "
            "in microamps. It is 0 or more.",
        ),
        Output(
            "discharge_limit_uA",
            "int32_t",
            (Column("Discharge Limit / A", 10**6),),
            "The state of power (SOP) for discharging: the largest current that is allowed for the next 10 "
            "seconds, in microamps. It is 0 or more.",
        ),
    ),
    needs=("counter",),
    saved=(Saved(3, "soc_centipercent", "estimate.soc_centipercent", "int16_t", -1, FULL_CENTIPERCENT),),
    check=find_runs,
    truth=truth,
    state=STATE,
    changed=changed,
    networks=(NETWORK,),
    error=lambda model: model.scores["error_mv"],
    tunable={"width": (8, 48), "learning_rate": (0.001, 0.1), "weight_decay": (0.0001, 1.0)},
    usual=usual,
    exercise=exercise,
    presentation=PRESENTATION,
    enums=(CEnum(Flag, "cw_soc_flag", "CW_SOC_"),),
    constants_in=__name__,
)
