"""The C header that is made from an estimator's Python declarations, as a compiler sees it."""

import enum
import subprocess
from dataclasses import replace
from typing import Annotated

import pytest
from pydantic import Field

import cellwright
from cellwright_codegen.declarations import declaration_headers, declarations_of
from cellwright_models.gauge.registry import registered
from cellwright_models.in_c import CEnum, InC, Shared
from cellwright_models.settings import Int16, Int32, Pointed, Table
from support.needs import need_tools
from support.networks import STRICT

BELOW_ZERO: Shared[int] = -3
"""A negative number."""
BEYOND_32_BITS: Shared[int] = 2**33
"""A wide number."""
PERIODS_MS: Shared[tuple[int, ...]] = (5, 70_000)
"""A table."""
PRIVATE = 7


class Alarm(enum.IntFlag):
    """The toy's alarms."""

    HOT = 4
    """It is hot."""


class RestPoint(Table):
    """A nested table."""

    voltage_uV: Int32
    """The voltage, in microvolts."""


class Parameters(Table):
    points: Annotated[tuple[RestPoint, ...], Pointed("cw_toy_rest_point", "point_count"), Field(max_length=255)]
    """Any number of them."""
    bias: Int32
    """A wide member."""
    shift: Annotated[int, InC("uint8_t")] = Field(ge=0, le=9)
    """A narrow member."""
    grid: Annotated[tuple[tuple[Int16, Int16, Int16], ...], Field(min_length=2, max_length=2)]
    """Two rows of three."""


def header(**changes):
    toy = replace(registered()["counter"], **{"name": "toy", "parameters": Parameters, "constants_in": None} | changes)
    return declaration_headers([declarations_of(toy)])["cw_toy_config.h"]


PROGRAM = r"""
#include <stdio.h>
int main(void) {
    const int32_t periods_ms[] = CW_TOY_PERIODS_MS;
    const cw_toy_config config = {.points = (const cw_toy_rest_point[]){{.voltage_uV = 8}}, .point_count = 1};
    printf("%d %lld %d %d %d %d %d", 1-CW_TOY_BELOW_ZERO, (long long)CW_TOY_BEYOND_32_BITS, (int)periods_ms[1],
           CW_TOY_HOT, (int)config.points->voltage_uV, (int)sizeof config.grid[0],
           (int)(offsetof(cw_toy_config, grid) - offsetof(cw_toy_config, bias)));
    return 0;
}
"""


def test_c_sees_the_constants_flags_and_members_that_python_declares(gauge, tmp_path):
    need_tools("gcc")
    text = header(enums=(CEnum(Alarm, "cw_toy_alarm", "CW_TOY_"),), constants_in=__name__)
    assert "/* The voltage, in microvolts. */\n    int32_t voltage_uV;" in text
    assert "PRIVATE" not in text
    (tmp_path / "main.c").write_text(text + PROGRAM)
    cellwright.generate(gauge, tmp_path)
    subprocess.run(["gcc", *STRICT, "-Isrc/internal", "main.c", "-o", "main"], cwd=tmp_path, check=True)
    # The count and the shift share the two bytes between the bias and the grid.
    assert subprocess.check_output([tmp_path / "main"], text=True) == "4 8589934592 70000 4 8 6 6"


class Unexplained(Table):
    gain: Int32


class TooWide(Table):
    gain: Annotated[int, InC("uint8_t")] = Field(ge=0, le=256)
    """A gain."""


class OfAnyLength(Table):
    gain: tuple[Int32, ...]
    """Some gains."""


class Fractional(Table):
    gain: float
    """A gain."""


@pytest.mark.parametrize(
    ("parameters", "fault"),
    [
        (Unexplained, "needs a string under it"),
        (TooWide, "bounds that fit"),
        (OfAnyLength, "needs one length"),
        (Fractional, "must be an int"),
    ],
)
def test_a_parameter_that_c_could_not_hold_or_a_reader_understand_is_refused(parameters, fault):
    with pytest.raises(ValueError, match=rf"{parameters.__name__}\.gain .*{fault}"):
        header(parameters=parameters)


class Unsaid(enum.IntFlag):
    """Its flag has no meaning."""

    COLD = 1


def test_a_flag_with_no_meaning_is_refused():
    with pytest.raises(ValueError, match=r"Unsaid\.COLD .*needs a string under it"):
        header(enums=(CEnum(Unsaid, "cw_toy_alarm", "CW_TOY_"),))
