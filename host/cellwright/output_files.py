"""Writes results so that none is half written and nothing of the user's is lost."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pydantic import TypeAdapter

from cellwright_models.errors import InputError

LEDGER = ".cellwright.json"
"""In a folder of generated files: for each job that wrote there, its files and their SHA-256."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write to, which becomes `path` if the block writes it. A path that cannot be written fails at once."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: this is not a regular file. Name a file to write.")
    path = path.resolve()
    nearest = next(folder for folder in path.parents if folder.exists())
    with tempfile.TemporaryDirectory(dir=nearest, prefix=".cellwright-") as staging:
        yield (staged := Path(staging, path.name))
        if staged.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(path)


def check_new(output: str | Path | None, force: bool | None = None) -> None:
    """Refuses a file that is there. `force` is None for a command that has no such option."""
    if output is not None and Path(output).exists() and not force:
        raise InputError(
            f"{output}: it exists, and would be lost. Name another file{', or pass --force' * (force is False)}."
        )


@contextmanager
def replacing_own(output: str | Path | None, sign: bytes, kind: str) -> Iterator[Path | None]:
    """An earlier result, whose first line has the sign, is replaced. Any other file, such as a log, is not."""
    if output is None:
        yield None
        return
    path = Path(output)
    if path.is_file():
        with path.open("rb") as file:
            header = file.readline(2**14)
        if header and sign not in header:
            raise InputError(f"{path}: it holds something other than {kind}, which would be lost. Name another file.")
    with replacing(path) as staged:
        yield staged


def write_generated(folder: Path, job: str, files: Mapping[str, str | bytes], force: bool = False) -> list[Path]:
    """Replace what `job` wrote there before. A file that someone else made or edited needs `force`."""
    contents = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    ledger = _read_ledger(folder / LEDGER)
    ours = {(name, digest) for listed in ledger.values() for name, digest in listed.items()}
    present = {
        name: _digest((folder / name).read_bytes())
        for name in {*contents, *ledger.get(job, {})}
        if (folder / name).is_file()
    }
    digests = {name: _digest(content) for name, content in contents.items()}
    for name in contents:
        if name in present and present[name] != digests[name] and (name, present[name]) not in ours and not force:
            raise InputError(f"{folder / name}: it has changes that would be lost. Move it away, or pass --force.")

    shared = {name for other, listed in ledger.items() if other != job for name in listed}
    stale = [name for name in present.keys() - contents.keys() - shared if (name, present[name]) in ours]
    contents[LEDGER] = (json.dumps(ledger | {job: digests}, indent=2, sort_keys=True) + "\n").encode()
    changed = [name for name in contents if name == LEDGER or present.get(name) != digests[name]]
    # Everything is on the disk before the first file is replaced.
    with ExitStack() as stack:
        for name in reversed(changed):
            stack.enter_context(replacing(folder / name)).write_bytes(contents[name])
    for name in stale:
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink()
    return [folder / name for name in files]


def _read_ledger(path: Path) -> dict[str, dict[str, str]]:
    if not path.is_file():
        return {}
    try:
        return TypeAdapter(dict[str, dict[str, str]]).validate_json(path.read_bytes())
    except ValueError:
        raise InputError(f"{path}: the list of generated files is damaged. Delete it.") from None


def _digest(content: bytes) -> str:
    """Blind to line ends, which version control may have changed."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
