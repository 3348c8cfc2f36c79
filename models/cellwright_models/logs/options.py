"""What a user can say of a table that does not explain itself: on the command line, or in a recipe's `[log]`."""

from typing import Literal

from pydantic import Field

from cellwright_models.settings import Table

Sign = Literal["charge", "discharge"]


class LogOptions(Table):
    columns: dict[str, str] = Field(default_factory=dict)
    """For a quantity, its column's header, or its number counted from 1."""
    units: dict[str, str] = Field(default_factory=dict)
    positive: Sign | None = None
    """What a positive current does to the cell."""
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
