"""A toy estimator, whole in this folder: it counts the times that the voltage falls below its usual level."""

from pathlib import Path

import numpy as np
from pydantic import Field

from cellwright_models.gauge.estimator import Column, Estimator, Model, Output, Saved
from cellwright_models.gauge.state import Struct
from cellwright_models.logs.samples import VOLTAGE, is_present
from cellwright_models.settings import Table
from support.dips.presentation import PRESENTATION

MOST_DIPS = 2**31 - 1


class Settings(Table):
    margin_v: float = Field(default=0.1, ge=0, le=1)


class Parameters(Table):
    threshold_uV: int = Field(ge=0, le=10**7)
    """A voltage below this is in a dip."""


def fit(settings, training):
    threshold_v = float(np.nanmedian(np.concatenate([log.voltage_v for log in training.logs]))) - settings.margin_v
    return Model(Parameters(threshold_uV=round(1e6 * threshold_v)), scores={"threshold_v": threshold_v})


def run(model, gauge, samples, earlier):
    voltage_uV = samples.readings[VOLTAGE.name]
    is_low = is_present(voltage_uV) & (voltage_uV < model.parameters.threshold_uV)
    begins = is_low & ~np.insert(is_low[:-1], 0, gauge.dips.is_low)
    gauge.dips.is_low = is_low[-1]
    return {"dip_count": np.minimum(gauge.estimate.dip_count + np.cumsum(begins), MOST_DIPS)[:, None]}


ESTIMATOR = Estimator(
    "dips",
    Settings,
    Parameters,
    fit,
    run,
    inputs=(VOLTAGE,),
    outputs=(Output("dip_count", "int32_t", (Column("Dips / 1"),), "The number of dips so far."),),
    saved=(Saved(250, "dip_count", "estimate.dip_count", "int32_t", 0, MOST_DIPS),),
    state=Struct(is_low="bool"),
    c_folder=Path(__file__).parent,
    presentation=PRESENTATION,
)
