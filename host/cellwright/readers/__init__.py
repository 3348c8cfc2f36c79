"""Reads battery logs, whichever supported form they have. docs/logs.md states the rules."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cellwright_models.errors import InputError
from cellwright_models.log import Log
from cellwright_models.log_options import LogOptions
from cellwright_models.shortages import naming_shortages

NO_OPTIONS = LogOptions()


@naming_shortages()
def read_logs(source: str | Path, options: LogOptions = NO_OPTIONS, hints: LogOptions = NO_OPTIONS) -> list[Log]:
    """Every log in a file, folder or archive. A sheet or one of NASA's cells can be named: `set.zip:B0005`.

    `options` always apply. `hints`, which come from a recipe, apply only to tables of no known format.
    """
    return list(each_log(source, options, hints))


def locate(source: str | Path) -> tuple[Path, str | None]:
    """The file or folder that is read for `source`, and the sheet or cell in it that is named after a colon."""
    from cellwright.readers.containers import NASA_INDEX

    path, part = Path(source), None
    if not path.exists() and ":" in path.name:
        name, part = path.name.rsplit(":", 1)
        path = path.parent / name if name else path
    is_nasa_index = path.name == NASA_INDEX and path.exists() and (path.parent / "data").is_dir()
    return path.parent if is_nasa_index else path, part


def each_log(source: str | Path, options: LogOptions = NO_OPTIONS, hints: LogOptions = NO_OPTIONS) -> Iterator[Log]:
    """As `read_logs`, one at a time."""
    from cellwright.readers.columns import check_options
    from cellwright.readers.containers import Walk, named
    from cellwright.readers.files import logs_in
    from cellwright.readers.header import NotALogError

    check_options(options)
    check_options(hints)
    path, part = locate(source)
    if not path.exists():
        raise InputError(f"{source}: no such file or folder.")

    seen: set[str] = set()
    latest = None
    passed_over: dict[str, InputError] = {}
    for member in Walk(lambda stem: part in (None, stem)).members(path, path.name, str(path)):
        try:
            with named(member.place):
                logs = list(logs_in(member, part, options, hints, member.place == str(path)))
        except NotALogError as error:
            passed_over[member.name] = error
            continue
        for log in logs:
            # NASA's archive has some cells twice.
            key = log.name if log.marked_records else member.place
            if key not in seen and (part in (None, log.name, Path(log.name).stem) or member.kind == "workbook"):
                yield from () if latest is None else [latest]
                seen.add(key)
                latest = replace(log, sources=(path.resolve(), member.source.resolve()))
    if latest is None:
        if passed_over and part is None:
            raise next(
                (each for each in passed_over.values() if "--column" in str(each)), next(iter(passed_over.values()))
            )
        raise InputError(f"{path}: it holds no log{f' called {part!r}' if part else ''}.")
    if passed_over:
        names = ", ".join(list(passed_over)[:5]) + " and more" * (len(passed_over) > 5)
        latest = replace(latest, repairs=(*latest.repairs, f"passed over beside it, as they hold no log: {names}"))
    yield latest


@naming_shortages()
def read_log(source: str | Path, options: LogOptions = NO_OPTIONS, hints: LogOptions = NO_OPTIONS) -> Log:
    """As `read_logs`, with several files joined into one recording."""
    from cellwright.readers.containers import named
    from cellwright.readers.joining import join_logs

    logs = read_logs(source, options, hints)
    if len(logs) > 1 and any(log.marked_records for log in logs):
        names = [log.name for log in logs]
        raise InputError(f"{source}: it holds {', '.join(names)}. Name one, as in {source}:{names[0]}.")
    with named(str(source)):
        return join_logs(Path(source).name, logs)
