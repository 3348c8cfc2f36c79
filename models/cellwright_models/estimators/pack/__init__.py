"""A pack around the gauge of one cell: its settings, its lowest and highest cell, and a monitor chip's count."""

from dataclasses import replace

import numpy as np

from cellwright_models.cell.ecm import Ecm
from cellwright_models.estimators.pack.entering import enter
from cellwright_models.estimators.pack.exercise import as_fed, exercise
from cellwright_models.estimators.pack.inputs import COUNT, FLAGS, SampleFlag
from cellwright_models.estimators.pack.leaving import accepts, changed, run
from cellwright_models.estimators.pack.parameters import (
    COLDEST_MDEGC,
    DEGREES,
    SOCS,
    STEP_BITS,
    Flag,
    Parameters,
    Product,
    Settings,
    check,
)
from cellwright_models.estimators.pack.state import STATE, WEEK_HOURS, start
from cellwright_models.estimators.soc.parameters import ONE
from cellwright_models.gauge.estimator import FULL_CENTIPERCENT, Column, Estimator, Model, Output, Saved, Training
from cellwright_models.in_c import CEnum
from cellwright_models.logs.full_charges import FULL_SHARE
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import CURRENT, HIGHEST_CELL, LOWEST_CELL, TEMPERATURE, VOLTAGE

KELVIN = 3300
"""How the resistance follows the temperature, beyond those that the cell was measured at."""
LOWEST_SHARE, HIGHEST_SHARE = 0.9, 1.012


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    """Nothing is learned, so it needs no logs."""
    soc = training.earlier["soc"]
    cell, ecm = soc.parameters.cell, Ecm.from_dict(soc.baselines["circuit"])
    charge_uV, cutoff_uV = (cell.full_count << cell.voltage_shift) / FULL_SHARE, 2 * cell.lowest_uV
    product = Product(
        series=settings.series,
        parallel=settings.parallel,
        charge_uV=round(1e6 * settings.charge_voltage_v),
        cutoff_uV=round(1e6 * settings.cutoff_voltage_v),
        tail_uA=round(1e6 * (settings.tail_current_a or 0))
        or min(cell.capacity_uAh * settings.parallel * cell.tail_rate // ONE, 2**30),
        reserve_centipercent=round(FULL_CENTIPERCENT * settings.reserve),
        added_uOhm=round(1e6 * settings.added_resistance_ohm),
        drain_uA=round(1e6 * settings.drain_a),
        voltage_gain_ppm=round(1e6 * (settings.voltage_gain - 1)),
        voltage_offset_uV=round(1e6 * settings.voltage_offset_v),
        current_gain_ppm=round(1e6 * (settings.current_gain - 1)),
        current_offset_uA=round(1e6 * settings.current_offset_a),
        temperature_offset_mdegC=round(1e3 * settings.temperature_offset_degc),
    )

    # The table is of the discharge's side of the hysteresis, and falls to the cut-off a point under the logs' end.
    socs = [ecm.socs[0] - 0.01, *ecm.socs]
    voltages_uV = 1e6 * (ecm.ocv_v - ecm.hysteresis_v)
    lowest_uV = LOWEST_SHARE * min(cutoff_uV, voltages_uV[0])
    rested_uV = np.rint(np.interp(SOCS / FULL_CENTIPERCENT, socs, [lowest_uV, *voltages_uV])).astype(int)
    rested_uV = rested_uV[0] + np.cumsum(np.clip(np.diff(rested_uV, prepend=rested_uV[0]), 1, 2_000_000))
    degc = (COLDEST_MDEGC + (np.arange(DEGREES) << STEP_BITS)) / 1000
    nearest = np.clip(degc, *ecm.temperatures_degc[[0, -1]])
    drops_v = np.interp(nearest, ecm.temperatures_degc, ecm.resistances[:2, 2:-1].mean(axis=1).sum(axis=0))
    drops_v = np.minimum(drops_v * np.exp(KELVIN * (1 / (273 + degc) - 1 / (273 + nearest))), 4)
    parameters = Parameters(
        settings=product,
        capacity_uAh=cell.capacity_uAh,
        charge_gain=cell.charge_gain,
        lowest_uV=round(lowest_uV),
        highest_uV=round(HIGHEST_SHARE * charge_uV),
        rested_uV=tuple(rested_uV.tolist()),
        drops_uV=tuple(np.rint(1e6 * drops_v).astype(int).tolist()),
    )
    check(parameters)
    note = f"{settings.series}S{settings.parallel}P, {cell.capacity_uAh * settings.parallel / 1e6:.4g} Ah"
    return Model(parameters, scores={"notes": [note]})


def as_cell(model: Model[Parameters], log: Log) -> Log:
    product, lowest_uV = model.parameters.settings, LOWEST_CELL.counts(log)
    cell = log.per_cell(product.series, product.parallel)
    return replace(cell, voltage_v=np.where(lowest_uV > 0, lowest_uV / 1e6, cell.voltage_v))


ESTIMATOR = Estimator(
    "pack",
    Settings,
    Parameters,
    fit,
    run,
    inputs=(VOLTAGE, CURRENT, TEMPERATURE, LOWEST_CELL, HIGHEST_CELL, COUNT, FLAGS),
    outputs=(
        Output(
            "usable_mWh",
            "int32_t",
            (Column("Usable Energy / Wh", 1000),),
            "The energy that the pack can still deliver at the present load and temperature, in milliwatt-hours. "
            "It is -1 while unknown.",
            unknown=-1,
        ),
        Output(
            "pack_capacity_uAh",
            "int32_t",
            (Column("Pack Capacity / Ah", 10**6),),
            "The pack's capacity in microamp-hours: the learned one if there is one, and otherwise the rated one.",
        ),
        Output(
            "pack_flags",
            "uint8_t",
            (Column("Pack Flags / 1"),),
            "The CW_PACK_ flags that apply to this sample, or 0 for none.",
        ),
    ),
    needs=("soc",),
    saved=(
        Saved(20, "top_centipercent", "pack.top", "int16_t", 0, FULL_CENTIPERCENT),
        Saved(21, "hours_since_full", "pack.hours", "uint8_t", 0, WEEK_HOURS),
        Saved(22, "monitor_count_uAh", "pack.count_uAh", "int32_t", -(2**31), 2**31 - 1),
    ),
    state=STATE,
    start=start,
    accepts=accepts,
    changed=changed,
    enter=enter,
    as_cell=as_cell,
    topology=lambda settings: (settings.series, settings.parallel),
    as_fed=as_fed,
    exercise=exercise,
    enums=(
        CEnum(SampleFlag, "cw_sample_flag", "CW_SAMPLE_"),
        CEnum(Flag, "cw_pack_flag", "CW_PACK_"),
    ),
    constants_in=__name__,
)
