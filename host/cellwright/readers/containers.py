"""Walks folders, zip archives and gzip files down to the plain files in them."""

import gzip
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from cellwright.readers.limits import MAX_BYTES, MAX_FILES, MAX_NESTING, MAX_RATIO, RATIO_FROM_BYTES, check_limit
from cellwright_models.errors import InputError
from cellwright_models.shortages import naming_shortages

Kind = Literal["zip", "gzip", "workbook", "parquet", "matlab", "events", "dump", "text"]
# Files are told by their first bytes, since exports are often misnamed.
MAGIC: dict[bytes, Kind] = {
    b"PK\3\4": "zip",
    b"PK\5\6": "zip",
    b"\x1f\x8b": "gzip",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1": "parquet",
    b"MATLAB": "matlab",
    b"\xce\x11\xe7": "events",
    b"\xce\x11\xd0": "dump",
}
SUFFIXES: dict[str, Kind] = {".mat": "matlab", ".cwe": "events", ".cwd": "dump"}
NASA_INDEX = "metadata.csv"
CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class Member:
    path: Path
    """Valid until the walk moves on."""
    name: str
    place: str
    """For messages: the way to it from what the user named."""
    kind: Kind | Literal["nasa folder"]
    source: Path
    """The user's file that it is, or the archive that it came out of."""


class Walk:
    """An archive's members are copied to files that we name, so nothing in it can choose where it is written."""

    def __init__(self, wanted: Callable[[str], bool] = lambda _: True) -> None:
        """`wanted` is asked about each .mat file in an archive, by its stem, before that is unpacked."""
        self._wanted = wanted
        self._files = self._bytes = 0

    def members(self, path: Path, name: str, place: str, depth: int = 0) -> Iterator[Member]:
        if path.is_dir():
            yield from self._folder(path, place)
            return
        with named(place):
            if not path.is_file():
                raise InputError("not a regular file.")
            self._files += 1
            check_limit(self._files, MAX_FILES, "files")
            check_limit(path.stat().st_size, MAX_BYTES, "bytes")
            kind = _kind(path, name)
            check_limit(depth + (kind in ("zip", "gzip")), MAX_NESTING, "archives inside each other")
        if kind == "zip":
            yield from (replace(each, source=path) for each in self._zip(path, place, depth))
        elif kind == "gzip":
            with path.open("rb") as packed, gzip.open(packed) as stream:
                unpacked = self._unpacked(stream, packed.tell, name.removesuffix(".gz"), place, depth)
                yield from (replace(each, source=path) for each in unpacked)
        else:
            yield Member(path, name, place, kind, path)

    def _folder(self, folder: Path, place: str) -> Iterator[Member]:
        if (folder / NASA_INDEX).is_file() and (folder / "data").is_dir():
            yield Member(folder, folder.name, place, "nasa folder", folder)
            return
        for path in sorted(folder.iterdir(), key=lambda each: natural_order(each.name)):
            if not _is_clutter(path.name) and not (path.is_symlink() and path.is_dir()):
                yield from self.members(path, path.name, str(Path(place, path.name)))

    def _zip(self, path: Path, place: str, depth: int) -> Iterator[Member]:
        with named(place):
            archive = zipfile.ZipFile(path)
            check_limit(len(archive.infolist()), MAX_FILES, "files")
            check_limit(self._bytes + sum(each.file_size for each in archive.infolist()), MAX_BYTES, "bytes unpacked")
        with archive:
            for entry in sorted(archive.infolist(), key=lambda each: natural_order(each.filename)):
                inner = PurePosixPath(entry.filename.replace("\\", "/"))
                if (
                    entry.is_dir()
                    or _is_clutter(inner.name)
                    or (inner.suffix == ".mat" and not self._wanted(inner.stem))
                ):
                    continue
                with named(place):
                    _check_ratio(entry.file_size, entry.compress_size)
                    stream = archive.open(entry)
                with stream:
                    yield from self._unpacked(stream, None, inner.name, f"{place}/{inner}", depth)

    def _unpacked(
        self,
        stream: IO[bytes] | gzip.GzipFile,
        packed_bytes: Callable[[], int] | None,
        name: str,
        place: str,
        depth: int,
    ) -> Iterator[Member]:
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "member")
            with (
                named(place),
                naming_shortages(f"its copy in {tempfile.gettempdir()}", "TMPDIR"),
                copy.open("wb") as file,
            ):
                while chunk := stream.read(CHUNK_BYTES):
                    self._bytes += file.write(chunk)
                    check_limit(self._bytes, MAX_BYTES, "bytes unpacked")
                    if packed_bytes:
                        _check_ratio(file.tell(), packed_bytes())
            yield from self.members(copy, name, place, depth + 1)


@contextmanager
def named(place: str) -> Iterator[None]:
    """Puts the place before the message of any refusal."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None
    except (EOFError, RuntimeError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{place}: the archive is damaged or locked ({error}). Copy it again.") from None


def natural_order(name: str) -> list[tuple[str, int]]:
    """log2 before log10."""
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d{0,18})", name.lower())]


def _kind(path: Path, name: str) -> Kind:
    with path.open("rb") as file:
        start = file.read(8)
    by_name = SUFFIXES.get(PurePosixPath(name).suffix.lower(), "text")
    kind = next((kind for magic, kind in MAGIC.items() if start.startswith(magic)), by_name)
    if kind == "zip":
        with zipfile.ZipFile(path) as archive:
            return "workbook" if "[Content_Types].xml" in archive.namelist() else "zip"
    return kind


def _is_clutter(name: str) -> bool:
    """Hidden files, and Excel's lock files."""
    return name.startswith((".", "~$"))


def _check_ratio(unpacked: int, packed: int) -> None:
    if unpacked > RATIO_FROM_BYTES:
        check_limit(unpacked / max(packed, 1), MAX_RATIO, "bytes unpacked for each one packed")
