"""The base of every validated table in a recipe or a gauge, and the `[cell]` table."""

import itertools
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from cellwright_models.errors import InputError
from cellwright_models.in_c import InC

Int16 = Annotated[int, Field(ge=-(2**15), lt=2**15), InC("int16_t")]
Int32 = Annotated[int, Field(ge=-(2**31), lt=2**31)]


@dataclass(frozen=True)
class Pointed:
    """Marks a tuple of any length. In C it is a pointer to `ctype`, and the member `count` has its length."""

    ctype: str
    count: str | None = None


class Table(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, use_attribute_docstrings=True
    )

    c_name: ClassVar[str | None] = None
    """The name of its C struct, where that is not `cw_<estimator>_<class name>`."""
    c_header: ClassVar[str | None] = None
    """For a table of the core, the header that defines its struct. Those of other tables are generated."""


class Cell(Table):
    name: str = Field(default="cell", max_length=200)
    capacity_ah: float | None = Field(default=None, gt=0)
    charge_voltage_v: float | None = Field(default=None, gt=0, le=1500)
    cutoff_voltage_v: float | None = Field(default=None, gt=0, le=1500)
    ocv: tuple[tuple[float, float], ...] = Field(default=(), max_length=1000)
    """Pairs of SOC, from 0 to 1, and the open-circuit voltage (OCV)."""
    resistance_ohm: float | None = Field(default=None, gt=0, le=100)
    full_voltage_v: float = Field(default=4.15, gt=0)
    empty_voltage_v: float = Field(default=2.8, gt=0)
    longest_gap_s: float | None = Field(default=None, ge=0.001, le=86_400)

    @model_validator(mode="after")
    def _empty_is_below_full(self) -> Self:
        if self.empty_voltage_v >= self.full_voltage_v:
            raise ValueError("empty_voltage_v must be below full_voltage_v")
        return self

    @model_validator(mode="after")
    def _curve_rises_from_empty_to_full(self) -> Self:
        if self.ocv:
            if len(self.ocv) < 5 or not (-0.1 <= self.ocv[0][0] <= 0.05 and 0.95 <= self.ocv[-1][0] <= 1.05):
                raise ValueError("ocv needs five or more points, from an SOC of 0 up to 1")
            if any(b[0] <= a[0] or b[1] < a[1] - 0.005 for a, b in itertools.pairwise(self.ocv)):
                raise ValueError("in ocv, the voltage must rise with SOC")
            if not 1 <= self.ocv[0][1] < self.ocv[-1][1] <= 5:
                raise ValueError("ocv must be one cell's, in volts")
        return self


AnyTable = TypeVar("AnyTable", bound=Table)


def validate(table: type[AnyTable], values: Any, place: str) -> AnyTable:
    """Check `values`, and name the first fault in one line that starts with `place`."""
    try:
        return table.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(part) for part in fault["loc"])
        raise InputError(f"{place}{': ' if key else ''}{key}: {fault['msg']}.") from None
