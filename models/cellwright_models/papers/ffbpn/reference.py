"""The 3-5-5-1 estimator as the chip runs it: scale the readings, run the network, scale its output."""

import enum

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Ints, held
from cellwright_models.fixed.input_scaling import InputScaling, scale_inputs
from cellwright_models.gauge.estimator import FULL_CENTIPERCENT, SOC, Estimates, Model
from cellwright_models.gauge.state import State
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import CURRENT, TEMPERATURE, VOLTAGE, Samples, is_present
from cellwright_models.network.graph import Graph
from cellwright_models.network.interpreter import run_graph
from cellwright_models.settings import Table

NETWORK = "ffbpn"
INPUTS = (CURRENT, VOLTAGE, TEMPERATURE)
INPUT_COUNT: Shared[int] = len(INPUTS)
"""The number of the network's inputs."""
SOC_GAIN_BITS: Shared[int] = 16
"""The fraction bits of output_gain."""


class Flag(enum.IntFlag):
    """The bits of soc_flags."""

    HELD = 1
    """A reading was missing, so the estimate is the one from before."""
    OUT_OF_RANGE = 2
    """A reading lay outside those seen in training, and the network was given the nearest one inside."""


class Parameters(Table):
    inputs: tuple[InputScaling, InputScaling, InputScaling]
    """The scaling of the current, the voltage and the temperature, in that order."""
    output_zero_point: int = Field(ge=-128, le=127)
    """The count of the network's output that stands for an SOC of 0."""
    output_gain: int = Field(ge=0, lt=2**31)
    """Centipercent for each count of the network's output, in Q16."""
    every_sample: bool
    """Whether the network runs on every sample, or only on those that raise an event."""


def soc_centipercent(parameters: Parameters, network: Graph, readings: Ints) -> Ints:
    """For readings as (rows, inputs)."""
    scaled = scale_inputs(parameters.inputs, readings)[0]
    counts = run_graph(network, [scaled])[0][:, 0] - parameters.output_zero_point
    return np.clip(
        (counts * parameters.output_gain + (1 << (SOC_GAIN_BITS - 1))) >> SOC_GAIN_BITS, 0, FULL_CENTIPERCENT
    )


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    parameters = model.parameters
    readings = np.stack([samples.readings[each.name] for each in INPUTS], axis=1)
    present = is_present(readings).all(axis=1)
    inferred = present & (parameters.every_sample | earlier["event_kind"].any(axis=1))
    chosen = readings[inferred]
    outside = scale_inputs(parameters.inputs, chosen)[1]

    # Between inferences the outputs hold. Before the first one, SOC is unknown.
    soc = held(soc_centipercent(parameters, model.networks[NETWORK], chosen), inferred, gauge.estimate.soc_centipercent)
    was_outside = gauge.estimate.soc_flags & Flag.OUT_OF_RANGE.value
    flags = held(outside * Flag.OUT_OF_RANGE.value, inferred, was_outside) | (~present * Flag.HELD.value)
    return {SOC.name: soc[:, None], "soc_flags": flags[:, None]}
