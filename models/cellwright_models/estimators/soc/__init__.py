"""The default SOC gauge: the coulomb counter and a learned observer, fused by a filter that learns the offset too."""

import numpy as np

from cellwright_models.estimators.soc.exercise import exercise, usual
from cellwright_models.estimators.soc.fitting import fit
from cellwright_models.estimators.soc.parameters import NETWORK, ONE, Flag, Parameters
from cellwright_models.estimators.soc.presentation import PRESENTATION
from cellwright_models.estimators.soc.reference import accepts, changed, run
from cellwright_models.estimators.soc.state import STATE
from cellwright_models.estimators.soc.survey import Settings, survey
from cellwright_models.gauge.estimator import FULL_CENTIPERCENT, SOC, Column, Estimator, Model, Output, Saved
from cellwright_models.in_c import CEnum
from cellwright_models.logs.full_charges import FULL_SHARE
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import CURRENT, READING_LIMIT, TEMPERATURE, VOLTAGE
from cellwright_models.logs.truth import Truth, on_rated_capacity
from cellwright_models.settings import Cell


def truth(model: Model[Parameters], log: Log, _: Cell) -> Truth:
    cell = model.parameters.cell
    charge_voltage_v = (cell.full_count << cell.voltage_shift) / 1e6 / FULL_SHARE
    return on_rated_capacity(log, cell.capacity_uAh / 1e6, charge_voltage_v, cell.tail_rate / ONE).clipped()


BOUND = Output(
    "soc_bound_centipercent",
    "int16_t",
    (Column("SOC Bound / %", 100),),
    "The error bound of soc_centipercent: the true SOC is within this many hundredths of a percent of it."
    " It is -1 while unknown.",
    unknown=-1,
)

ESTIMATOR = Estimator(
    "soc",
    Settings,
    Parameters,
    fit,
    run,
    io_parts=("cw_soc_inverter", "cw_soc_recorder"),
    inputs=(VOLTAGE, CURRENT, TEMPERATURE),
    outputs=(
        SOC,
        BOUND,
        Output(
            "display_centipercent",
            "int16_t",
            (Column("Display SOC / %", 100),),
            "The value to show to a user: the usable charge in hundredths of a percent, smoothed so that it does "
            "not jump. It is -1 while unknown.",
            unknown=-1,
        ),
        Output(
            "charge_left_uAh",
            "int32_t",
            (Column("Charge Left / Ah", 10**6),),
            "The charge that is left in microamp-hours, which is SOC times the capacity. It is -1 while unknown.",
            unknown=-1,
        ),
        Output(
            "time_to_empty_s",
            "int32_t",
            (Column("Time To Empty / s"),),
            "The time until empty in seconds. It is -1 unless the cell is discharging.",
            unknown=-1,
        ),
        Output(
            "time_to_full_s",
            "int32_t",
            (Column("Time To Full / s"),),
            "The time until full in seconds. It is -1 unless the cell is charging.",
            unknown=-1,
        ),
        Output(
            "current_offset_uA",
            "int32_t",
            (Column("Current Offset / A", 10**6),),
            "The current sensor's learned offset in microamps: what it reads when no current flows.",
        ),
        Output(
            "soc_flags",
            "uint16_t",
            (Column("SOC Flags / 1"),),
            "The CW_SOC_ flags that apply to this estimate, or 0 for none.",
        ),
    ),
    needs=("clock", "counter"),
    reads=("capacity",),
    saved=(
        Saved(3, "soc_centipercent", "estimate.soc_centipercent", "int16_t", -1, FULL_CENTIPERCENT),
        Saved(4, "soc_bound_centipercent", "estimate.soc_bound_centipercent", "int16_t", -1, FULL_CENTIPERCENT),
        Saved(5, "display_centipercent", "estimate.display_centipercent", "int16_t", -1, FULL_CENTIPERCENT),
        Saved(6, "current_offset_uA", "estimate.current_offset_uA", "int32_t", -READING_LIMIT, READING_LIMIT),
        Saved(7, "offset_variance", "soc.belief.offset_variance", "int32_t", 0, 2**31 - 1),
    ),
    check=survey,
    fits_ocv_alone=True,
    truth=truth,
    state=STATE,
    accepts=accepts,
    changed=changed,
    networks=(NETWORK,),
    error=lambda model: float(np.mean([each["rmse"] for each in model.scores["trials"].values() if each["rmse"]])),
    tunable={"steps": (2000, 30_000)},
    usual=usual,
    exercise=exercise,
    presentation=PRESENTATION,
    enums=(CEnum(Flag, "cw_soc_flag", "CW_SOC_"),),
    constants_in=__name__,
)
