"""Arguments and options that several commands share."""

import re
from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import cellwright

if TYPE_CHECKING:
    from cellwright_models.logs.options import LogOptions

LOG_HELP = "A file, folder or archive. Add :NAME to pick one sheet or cell in it."
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Gauge = Annotated[Path, typer.Argument(metavar="GAUGE", help="The folder that `train` wrote, or nasa or panasonic.")]
Log = Annotated[str, typer.Argument(metavar="LOG", help=LOG_HELP)]
Subject = Annotated[Path, typer.Argument(metavar="GAUGE_OR_NET", help="A gauge's folder or a model's file.")]
Folder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
Recipe = Annotated[str, typer.Option(help="soc, capacity, spread, fleet, qgan, event-capacity, ffbpn, or a TOML file.")]
Capacity = Annotated[float | None, typer.Option(help="The cell's rated capacity.")]
Board = Annotated[
    str, typer.Option(help="host, stm32f405, stm32f100, stm32f072, esp32c3, a retail board, or a folder.")
]
Cpu = Annotated[str, typer.Option(help="cortex-m0, cortex-m3, cortex-m4, rv32imc or host.")]
Optimize = Annotated[Literal["speed", "balanced", "size"], typer.Option(help="What a network's code should favour.")]
Backend = Annotated[Literal["native", "tflm"], typer.Option(help="Run networks as compiled C, or on TFLite Micro.")]
Tflm = Annotated[Path | None, typer.Option(help="Your TFLite Micro tree with its library built, for --backend tflm.")]
Page = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page with plots, for a review.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite files that were edited or made by others.")]


def _log_options(
    column: Annotated[
        list[str] | None, typer.Option(metavar="QUANTITY=NAME", help="Name a column: current=Strom.")
    ] = None,
    unit: Annotated[list[str] | None, typer.Option(metavar="QUANTITY=UNIT", help="Name a unit: current=mA.")] = None,
    positive: Annotated[Literal["charge", "discharge"] | None, typer.Option(help="What positive current does.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="Day first, or month first.")] = None,
) -> "LogOptions":
    def pairs(texts: list[str] | None, option: str) -> dict[str, str]:
        if any("=" not in text for text in texts or ()):
            raise typer.BadParameter("give QUANTITY=VALUE", param_hint=option)
        return dict(text.split("=", 1) for text in texts or ())

    columns, units = pairs(column, "--column"), pairs(unit, "--unit")
    return cellwright.LogOptions(
        columns=columns, units=units, positive=positive, decimal=decimal, date_order=date_order
    )


def ranges(texts: list[str] | None) -> dict[str, tuple[float, float]]:
    try:
        split = [re.split("[=:]", text) for text in texts or ()]
        return {name: (float(low), float(high)) for name, low, high in split}
    except ValueError:
        raise typer.BadParameter("give ESTIMATOR.SETTING=LOW:HIGH", param_hint="--vary") from None


def reads_logs(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options that describe a table, gathered into its first parameter."""
    shared = signature(_log_options).parameters

    @wraps(command)
    def gathered(**values: Any) -> None:
        command(_log_options(**{name: values.pop(name) for name in shared}), **values)

    parameters = [*list(signature(command).parameters.values())[1:], *shared.values()]
    gathered.__annotations__ = {each.name: each.annotation for each in parameters}
    gathered.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return gathered
