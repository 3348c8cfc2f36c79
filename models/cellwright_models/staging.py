"""Puts new files and folders in their places together, or leaves everything as it was."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cellwright_models.errors import InputError
from cellwright_models.shortages import naming_shortages

PREFIX = ".cellwright-"
"""The dot keeps a waiting room from being read as part of a folder of logs."""


class Staged:
    """One result, which waits in a hidden folder on the disk that it is meant for."""

    def __init__(self, path: Path, cleanup: ExitStack) -> None:
        self.path, self.target, self._cleanup = path, path.resolve(), cleanup
        self.new: Path | None = None
        """Where it waits, once it is written."""
        # A path that cannot be written fails now. The folder is not kept, so a process that is killed leaves nothing.
        _waiting_room(path, self.target).cleanup()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Gives the path at which to make the file or folder. It has the suffix, by which libraries choose a format."""
        room = self._cleanup.enter_context(_waiting_room(self.path, self.target))
        with naming_shortages(self.path):
            yield (new := Path(room, f"new{self.path.suffix}"))
        self.new = new

    def write(self, content: bytes) -> None:
        with self.writing() as path:
            path.write_bytes(content)

    def write_at_once(self, content: bytes) -> None:
        """For a file that is worth keeping even if the command then fails."""
        with staging() as alone:
            alone.add(self.path).write(content)


class Staging:
    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._staged: list[Staged] = []
        self._stale: list[Path] = []

    def add(self, path: Path) -> Staged:
        self._staged.append(staged := Staged(path, self._cleanup))
        return staged

    def remove(self, path: Path) -> None:
        """The file goes when the rest is committed."""
        self._stale.append(path)

    def commit(self) -> None:
        """Move into place all that has been written. If one move fails, those before it are undone."""
        ready = [(each, each.new) for each in self._staged if each.new]
        with ExitStack() as undo:
            for path in self._stale:
                room = self._cleanup.enter_context(_waiting_room(path, path.absolute()))
                undo.enter_context(_moving(path, Path(room, "old")))
            for number, (each, new) in enumerate(ready, 1):
                with naming_shortages(each.path):
                    undo.enter_context(making_folder(each.target.parent))
                    # The last file replaces its forerunner in one step, since nothing can fail after it.
                    if number == len(ready) and new.is_file():
                        new.replace(each.target)
                    else:
                        undo.enter_context(_moving(each.target, new.with_name("old")))
                        undo.enter_context(_moving(new, each.target))


@contextmanager
def staging() -> Iterator[Staging]:
    """What the block writes is committed when it ends, unless it ends in an error."""
    with ExitStack() as cleanup:
        yield (staged := Staging(cleanup))
        staged.commit()


@contextmanager
def making_folder(folder: Path) -> Iterator[None]:
    """Makes the folder and those above it. After an error, the new ones that are still empty are removed."""
    new = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for each in new:
            with suppress(OSError):
                each.rmdir()
        raise


def _waiting_room(path: Path, target: Path) -> "tempfile.TemporaryDirectory[str]":
    nearest = next(folder for folder in target.parents if folder.exists())
    try:
        with naming_shortages(path):
            return tempfile.TemporaryDirectory(dir=nearest, prefix=PREFIX)
    except OSError as error:
        raise InputError(f"{path}: nothing can be made in {nearest} ({error.strerror}). Name another output.") from None


@contextmanager
def _moving(source: Path, destination: Path) -> Iterator[None]:
    """Moves `source` if it is there, and moves it back after an error."""
    try:
        if source.exists():
            source.rename(destination)
        yield
    except BaseException:
        if destination.exists() and not source.exists():
            destination.rename(source)
        raise
