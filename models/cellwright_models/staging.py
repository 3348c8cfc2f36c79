"""Puts new files and folders in their places together, or leaves everything as it was."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cellwright_models.errors import InputError
from cellwright_models.shortages import naming_shortages

PREFIX = ".cellwright-"
"""The dot keeps a waiting room from being read as part of a folder of logs."""


@dataclass(frozen=True)
class Staged:
    """One result, which waits in a hidden folder on the disk that it is meant for."""

    path: Path
    """As the user named it."""
    target: Path
    """With links followed."""
    waiting_room: Path

    @property
    def new(self) -> Path:
        """It keeps the suffix, by which some libraries choose a format."""
        return self.waiting_room / f"new{self.path.suffix}"

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Gives the path at which to make the file or folder."""
        with naming_shortages(self.path):
            yield self.new

    def write(self, content: bytes) -> None:
        with self.writing() as path:
            path.write_bytes(content)

    def commit_file(self) -> None:
        """Puts the file in its place at once, where it stays even if the command then fails."""
        with naming_shortages(self.path), making_folder(self.target.parent):
            self.new.replace(self.target)


class Staging:
    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._staged: list[Staged] = []
        self._stale: list[Path] = []

    def add(self, path: Path) -> Staged:
        """A path that cannot be written fails here, before any work is done."""
        target = path.resolve()
        self._staged.append(staged := Staged(path, target, self._waiting_room(path, target)))
        return staged

    def remove(self, path: Path) -> None:
        """The file goes when the rest is committed."""
        self._stale.append(path)

    def commit(self) -> None:
        """Move into place all that has been written. If one move fails, those before it are undone."""
        ready = [each for each in self._staged if each.new.exists()]
        with ExitStack() as undo:
            for path in self._stale:
                undo.enter_context(_moving(path, self._waiting_room(path, path.absolute()) / "old"))
            for each in ready:
                # The last file replaces its forerunner in one step, since nothing can fail after it.
                if each is ready[-1] and each.new.is_file():
                    each.commit_file()
                    continue
                with naming_shortages(each.path):
                    undo.enter_context(making_folder(each.target.parent))
                    undo.enter_context(_moving(each.target, each.waiting_room / "old"))
                    undo.enter_context(_moving(each.new, each.target))

    def _waiting_room(self, path: Path, target: Path) -> Path:
        nearest = next(folder for folder in target.parents if folder.exists())
        try:
            with naming_shortages(path):
                return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(dir=nearest, prefix=PREFIX)))
        except OSError as error:
            raise InputError(
                f"{path}: nothing can be made in {nearest} ({error.strerror}). Name another output."
            ) from None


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
