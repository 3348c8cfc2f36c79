"""`cellwright diagnose`"""

from pathlib import Path
from typing import Any

import numpy as np

from cellwright.arguments import LogSource, as_log
from cellwright.output_files import writing
from cellwright.readers import NO_OPTIONS
from cellwright_models import cells
from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError, missing_extra
from cellwright_models.estimator import Training
from cellwright_models.log_options import LogOptions
from cellwright_models.settings import Cell
from cellwright_models.spread import diagnostics
from cellwright_models.spread.diagnostics import Diagnostics
from cellwright_models.spread.fitting import hours_to_train_on, series_mV
from cellwright_models.spread.parameters import Settings


def diagnose(
    log: LogSource, output: str | Path | None = None, options: LogOptions = NO_OPTIONS, *, force: bool = False
) -> Diagnostics:
    """Test the hourly spread, and plot it with its ACF and PACF in the file `output`."""
    if output is not None and Path(output).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{output}: name the plots .png, .svg or .pdf.")
    with writing() as outputs:
        outputs.protect_logs(log)
        staged = None if output is None else outputs.new_file(output, force)
        outputs.protect_logs(log := as_log(log, options))
        training = Training([log], Cell(), 0)
        cells.check(cells.Settings(), training)
        series = series_mV(hours_to_train_on(Settings(), training)[0])
        if (found := diagnostics.diagnose(series)) is None:
            raise InputError(f"{log.name}: its spread is always {np.nanmax(series):g} mV, so there is nothing to test.")
        if staged:
            with staged.writing() as path:
                _plot(log.name, series, found, path)
    return found


def _plot(name: str, series: Floats, found: Diagnostics, path: Path) -> None:
    with missing_extra("plotting"):
        from matplotlib.figure import Figure

    figure = Figure((11, 6.5), layout="constrained")
    axes: dict[str, Any] = figure.subplot_mosaic([["series", "series"], ["ACF", "PACF"]])
    tests = f"ADF p = {found.adf_p:.2g}, KPSS p = {found.kpss_p:.2g}, Durbin-Watson {found.durbin_watson:.2f}"
    figure.suptitle(f"{ascii(name)[1:-1]}: {found.suggestion}\n{tests}", parse_math=False)
    axes["series"].plot(np.arange(len(series)) / 24, series, ".-", linewidth=0.6, markersize=2)
    axes["series"].set(xlabel="Days, with long gaps cut to two or three", ylabel="Hourly spread / mV")
    for title, values in (("ACF", found.acf), ("PACF", found.pacf)):
        axes[title].stem(values, basefmt="k-", markerfmt=".")
        axes[title].axhspan(-found.band, found.band, color="0.85", zorder=0)
        axes[title].set(xlabel="Lag / h", ylabel=title, ylim=(-1.05, 1.05))
    figure.savefig(path)
