"""Every command writes through `writing`, so that no input is lost and its outputs appear together or not at all.

    with writing() as outputs:
        outputs.protect_logs(log_path)
        table = outputs.file(table_path, ESTIMATES)
        table.write(work())

A path is refused when it is claimed, so a command claims all of its outputs before it starts to work.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cellwright.arguments import GaugeSource, LogSource, gauge_folder, listed
from cellwright.readers import locate
from cellwright_models.errors import InputError
from cellwright_models.gauge import Gauge
from cellwright_models.gauge_folder import FILE_NAMES, check_replaceable, folder_of
from cellwright_models.log import Log
from cellwright_models.shortages import naming_shortages
from cellwright_models.staging import Staged, Staging, staging

LONGEST_FIRST_LINE = 2**14
Identity = tuple[int, int]
"""The numbers of a device and of a file on it."""


@dataclass(frozen=True)
class Kind:
    """A kind of result, which may replace an earlier one of its kind and no other file."""

    name: str
    has_first_line: Callable[[bytes], bool]

    def check(self, path: Path) -> None:
        if path.is_file():
            with path.open("rb") as file:
                line = file.readline(LONGEST_FIRST_LINE)
            if line and not self.has_first_line(line):
                raise InputError(
                    f"{path}: it holds something other than {self.name}, which would be lost. Name another file."
                )


@dataclass(frozen=True)
class _Claim:
    path: Path
    parts: tuple[str, ...]
    """Of the path, with links followed."""
    identity: Identity | None

    def check_apart(self, other: "_Claim") -> None:
        outer, inner = sorted((self, other), key=lambda each: len(each.parts))
        if self.parts == other.parts or (self.identity and self.identity == other.identity):
            raise InputError(f"{self.path}: two outputs would be this one file. Give each a name of its own.")
        if inner.parts[: len(outer.parts)] == outer.parts:
            raise InputError(
                f"{inner.path}: it would be inside the output {outer.path}, which holds nothing else. Put it beside it."
            )


class Outputs:
    def __init__(self, staged: Staging) -> None:
        self._staging = staged
        self._inputs: dict[Identity, Path] = {}
        self._claimed: list[_Claim] = []
        self._checks: list[Callable[[], None]] = []

    def protect(self, *inputs: object) -> None:
        """Takes paths. Anything else, such as None or an array, has no file to lose."""
        paths = (Path(each) for each in inputs if isinstance(each, str | Path))
        self._inputs |= {identity: path for path in paths if (identity := _identity(path))}
        for claim in self._claimed:
            self.check_not_an_input(claim.path)

    def protect_logs(self, logs: LogSource | Sequence[LogSource] | None) -> None:
        """Call it with the logs as they were named, and again once they are read, which shows a folder's files."""
        named = listed(() if logs is None else logs)
        self.protect(*(path for log in named for path in (log.sources if isinstance(log, Log) else [locate(log)[0]])))

    def protect_gauge(self, gauge: GaugeSource) -> None:
        if folder := folder_of(gauge) if isinstance(gauge, Gauge) else gauge_folder(gauge):
            self.protect(*(folder / name for name in sorted(FILE_NAMES)))

    def is_input(self, path: Path) -> bool:
        return _identity(path) in self._inputs

    def check_not_an_input(self, path: Path) -> None:
        """Files are compared by identity, so another spelling or a link of either kind is the same file."""
        if (identity := _identity(path)) is None:
            return
        if identity in self._inputs:
            same = "" if self._inputs[identity] == path else f" ({self._inputs[identity]})"
            raise InputError(f"{path}: it is also an input{same}, which would be lost. Name another output.")
        for each in self._inputs.values() if path.is_dir() else ():
            if identity in map(_identity, each.resolve().parents):
                raise InputError(f"{path}: it holds the input {each}, which would be lost. Name another output.")

    def file(self, path: str | Path | None, kind: Kind) -> Staged | None:
        """Claims a file that may replace an earlier result. With no path there is nothing to write."""
        return None if path is None else self.claim_file(Path(path), kind.check)

    def new_file(self, path: str | Path, force: bool | None = None) -> Staged:
        """Claims a file that replaces another only by `force`, which is None for a command with no such option."""
        return self.claim_file(Path(path), self._check_forced if force else partial(check_new, force=force))

    def gauge(self, folder: str | Path | None) -> Staged | None:
        return None if folder is None else self._claim(Path(folder), check_replaceable)

    def claim_file(self, path: Path, *checks: Callable[[Path], None]) -> Staged:
        """Each of `checks` raises if what is at the path must stay."""
        return self._claim(path, _check_regular, *checks)

    def _check_forced(self, path: Path) -> None:
        """A file of unknown content in a folder of logs may be a log, even if it could not be read as one."""
        for parent in path.resolve().parents if path.exists() else ():
            if self.is_input(parent):
                raise InputError(
                    f"{path}: it is in the input folder {parent}, where --force replaces nothing. "
                    "Delete it first, or name another output."
                )

    def check(self) -> None:
        """A long job gives time for a file to appear at a path that was free, so the claims are checked again."""
        for check in self._checks:
            check()

    def remove(self, path: Path) -> None:
        self._staging.remove(path)

    def _claim(self, path: Path, *checks: Callable[[Path], None]) -> Staged:
        # Windows and macOS take names that differ only in case for one name.
        claim = _Claim(path, Path(str(path.resolve()).casefold()).parts, _identity(path))
        for other in self._claimed:
            claim.check_apart(other)
        for check in (self.check_not_an_input, *checks):
            check(path)
            self._checks.append(partial(check, path))
        self._claimed.append(claim)
        return self._staging.add(path)


@contextmanager
def writing() -> Iterator[Outputs]:
    """Surrounds all of a command's work, so a full disk or too little memory anywhere in it is a `ShortageError`."""
    with naming_shortages(), staging() as staged:
        yield (outputs := Outputs(staged))
        outputs.check()


def check_new(path: Path, force: bool | None = None) -> None:
    if path.exists():
        raise InputError(
            f"{path}: it exists, and would be lost. Name another file{', or pass --force' * (force is False)}."
        )


def _check_regular(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: this is not a regular file. Name a file to write.")


def _identity(path: Path) -> Identity | None:
    """What `os.path.samefile` compares, or None if nothing is there."""
    if not path.exists():
        return None
    status = path.stat()
    return status.st_dev, status.st_ino
