"""The numbers of a sample and of an estimate, in the order in which the serial streams and CAN frames carry them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import Output

BITS_IN_A_VARINT_BYTE = 7


class Element(NamedTuple):
    """One number of a struct: a member, or one element of a member that is an array."""

    member: str
    ctype: str


@dataclass(frozen=True)
class Wire:
    inputs: list[Element]
    outputs: list[Element]
    events: list[Element]
    reported_inputs: list[Element]
    """A live board reports these and `reported_outputs`. They are the first of `inputs` and of `outputs`."""
    reported_outputs: list[Element]

    @property
    def report_bytes(self) -> int:
        """The most that the varints of one report take."""
        bits = (8 * np.dtype(each.ctype[:-2]).itemsize for each in self.reported_inputs + self.reported_outputs)
        return sum(each // BITS_IN_A_VARINT_BYTE + 1 for each in bits)


def wire_of(gauge: Gauge) -> Wire:
    inputs, outputs = gauge.layout.inputs, gauge.layout.outputs
    single = [Element("time_ms", "uint32_t"), *(Element(each.name, "int32_t") for each in inputs if not each.length)]
    in_arrays = [
        Element(f"{each.name}[{i}]", "uint16_t")
        for each in inputs
        if each.length
        for i in range(gauge.sizes[each.length])
    ]
    return Wire(
        inputs=single + in_arrays,
        outputs=_elements(outputs),
        events=_elements(each for each in outputs if each.is_event),
        reported_inputs=single,
        reported_outputs=_elements(each for each in outputs if not each.is_bulky),
    )


def _elements(outputs: Iterable[Output]) -> list[Element]:
    return [
        Element(f"{output.name}[{i}]" if len(output.columns) > 1 else output.name, output.ctype)
        for output in outputs
        for i in range(len(output.columns))
    ]
