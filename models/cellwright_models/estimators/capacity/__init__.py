"""Capacity, health and resistance, learned from partial cycles and from counts between trusted points."""

from cellwright_models.estimators.capacity.exercise import exercise, usual
from cellwright_models.estimators.capacity.fitting import Settings, fit, survey
from cellwright_models.estimators.capacity.parameters import MOST_WINDOWS, SEGMENTS, Flag, Parameters
from cellwright_models.estimators.capacity.presentation import PRESENTATION
from cellwright_models.estimators.capacity.reference import (
    BIASES,
    LARGEST_BIAS,
    LARGEST_SIGMA,
    LARGEST_UOHM,
    MOST_DECICYCLES,
    accepts,
    changed,
    run,
)
from cellwright_models.estimators.capacity.state import STATE
from cellwright_models.gauge.estimator import CAPACITY, Column, Estimator, Model, Output, Saved
from cellwright_models.in_c import CEnum
from cellwright_models.logs.cycles import find_cycles
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import CURRENT, TEMPERATURE, VOLTAGE
from cellwright_models.logs.truth import Truth, on_cycle_capacity
from cellwright_models.settings import Cell


def truth(model: Model[Parameters], log: Log, _: Cell) -> Truth:
    return on_cycle_capacity(log, find_cycles(log, model.parameters.cell)).clipped()


ESTIMATOR = Estimator(
    "capacity",
    Settings,
    Parameters,
    fit,
    run,
    inputs=(VOLTAGE, CURRENT, TEMPERATURE),
    outputs=(
        CAPACITY,
        Output(
            "capacity_bound_uAh",
            "int32_t",
            (Column("Capacity Bound / Ah", 10**6),),
            "The error bound of capacity_uAh: the true capacity is within this many microamp-hours of it. It is "
            "-1 while unknown.",
            unknown=-1,
        ),
        Output(
            "health_centipercent",
            "int16_t",
            (Column("Health / %", 100),),
            "The state of health (SOH): the capacity over the rated capacity, in hundredths of a percent. It is "
            "-1 while unknown.",
            unknown=-1,
        ),
        Output(
            "resistance_uOhm",
            "int32_t",
            (Column("Resistance / ohm", 10**6),),
            "The cell's DC resistance in micro-ohms, measured on steps in the current. It is -1 while unknown.",
            unknown=-1,
        ),
        Output(
            "decicycles",
            "int32_t",
            (Column("Cycles Used / cycles", 10),),
            "All discharge so far, in tenths of an equivalent full cycle.",
        ),
        Output(
            "capacity_flags",
            "uint8_t",
            (Column("Capacity Flags / 1"),),
            "The CW_CAPACITY_ flags that apply to this sample, or 0 for none.",
        ),
    ),
    needs=("clock", "counter"),
    saved=(
        Saved(8, "capacity_uAh", "estimate.capacity_uAh", "int32_t", -1, 2**31 - 1),
        Saved(9, "capacity_sigma", "capacity.sigma", "int32_t", 0, LARGEST_SIGMA),
        Saved(10, "resistance_uOhm", "estimate.resistance_uOhm", "int32_t", -1, LARGEST_UOHM),
        Saved(11, "decicycles", "estimate.decicycles", "int32_t", 0, MOST_DECICYCLES),
        Saved(12, "drawn_uAh", "capacity.drawn_uAh", "int32_t", 0, 2**30),
        Saved(13, "windows_id", "capacity.windows_id", "uint16_t", 0, 2**16 - 1),
        *(
            Saved(14 + k, name, f"capacity.biases[{k}]", "int16_t", -LARGEST_BIAS, LARGEST_BIAS)
            for k, name in enumerate(BIASES)
        ),
    ),
    error=lambda model: min((each["rmse"] for each in model.scores["windows"]), default=None),
    tunable={"widest_window": (0.2, 0.5)},
    check=survey,
    truth=truth,
    state=STATE,
    indices={"passage.window": MOST_WINDOWS - 1, "passage.level": SEGMENTS + 1},
    accepts=accepts,
    changed=changed,
    usual=usual,
    exercise=exercise,
    presentation=PRESENTATION,
    enums=(CEnum(Flag, "cw_capacity_flag", "CW_CAPACITY_"),),
    constants_in=__name__,
)
