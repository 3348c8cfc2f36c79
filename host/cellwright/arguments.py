"""The public functions take a gauge or a log either loaded or by its path."""

from collections.abc import Sequence
from pathlib import Path

from cellwright.console import Progress as Progress
from cellwright.readers import NO_OPTIONS, each_log, read_log
from cellwright.shelf import Shelf
from cellwright_models.gauge import Gauge
from cellwright_models.gauge_folder import MANIFEST
from cellwright_models.gauge_folder import load_gauge as load_folder
from cellwright_models.log import Log
from cellwright_models.log_options import LogOptions

GaugeSource = Gauge | str | Path
LogSource = Log | str | Path
READY_MADE = Path(__file__).parent / "bundled" / "gauges"


def silent(_: str) -> None:
    """The default for `progress`."""


def under(progress: Progress, heading: str) -> Progress:
    return lambda text: progress(f"{heading}: {text}")


def as_gauge(source: GaugeSource) -> Gauge:
    return source if isinstance(source, Gauge) else load_gauge(source)


def load_gauge(folder: str | Path) -> Gauge:
    """From the folder that `train` wrote, or by the name of a ready-made one."""
    return load_folder(gauge_folder(folder))


def gauge_folder(source: str | Path) -> Path:
    """A ready-made gauge goes by its name, unless a gauge of that name is at hand."""
    names = {each.name for each in READY_MADE.iterdir()}
    return READY_MADE / source if str(source) in names and not Path(source, MANIFEST).exists() else Path(source)


def as_log(source: LogSource, options: LogOptions = NO_OPTIONS, hints: LogOptions = NO_OPTIONS) -> Log:
    return source if isinstance(source, Log) else read_log(source, options, hints)


def as_logs(
    sources: LogSource | Sequence[LogSource], options: LogOptions = NO_OPTIONS, hints: LogOptions = NO_OPTIONS
) -> Sequence[Log]:
    """Each file of a folder or an archive is a log of its own."""
    return Shelf(
        log for each in listed(sources) for log in ([each] if isinstance(each, Log) else each_log(each, options, hints))
    )


def listed(sources: LogSource | Sequence[LogSource]) -> Sequence[LogSource]:
    return sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]


def as_path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)
