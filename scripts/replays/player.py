"""Builds a gauge's generated library on this computer, and plays cases through it with player.c."""

import hashlib
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

import cellwright
from cellwright_models.arrays import Ints
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import Estimates
from scripts.replays.records import decode_records
from scripts.replays.steps import Call, Case, step

PLAYER = Path(__file__).with_name("player.c")
DIGEST_DIGITS = 16


@dataclass(frozen=True)
class Outcome:
    results: Ints
    """What each call returned: 0, or an error."""
    estimates: Estimates
    """Every output after each call."""
    records: list[dict[int, int]]
    """What each save and reboot saved, by tag."""

    def digests(self) -> dict[str, str]:
        """One for each output and each tag, so that a later release can add more, or change only some."""
        tags = self.records[0] if self.records else {}
        saved = {f"tag {tag}": np.array([each[tag] for each in self.records]) for tag in tags}
        return {
            name: hashlib.sha256(values.astype("<i8").tobytes()).hexdigest()[:DIGEST_DIGITS]
            for name, values in ({"results": self.results} | self.estimates | saved).items()
        }


@dataclass(frozen=True)
class Library:
    gauge: Gauge
    folder: Path
    flags: Sequence[str]

    @property
    def sources(self) -> Path:
        return self.folder / "src"

    @property
    def archive(self) -> Path:
        return self.folder / "my_cell.a"

    def link(self, source: Path) -> Path:
        """The program that `source` makes with this library."""
        program = self.folder / source.stem
        subprocess.run(["gcc", *self.flags, "-I", self.sources, source, self.archive, "-o", program], check=True)
        return program

    @cached_property
    def player(self) -> Path:
        return self.link(PLAYER)

    def play(self, cases: Iterable[Case]) -> Outcome:
        steps, rows, records = (self.folder / name for name in ("steps", "rows", "records"))
        write_steps(steps, cases)
        subprocess.run([self.player, "print", steps, rows, records], check=True)
        outputs = self.gauge.layout.outputs
        ends = np.cumsum([1, *(len(each.columns) for each in outputs)])
        results, *columns = np.split(np.fromfile(rows, np.int64).reshape(-1, ends[-1]), ends[:-1], axis=1)
        estimates = {each.name: values for each, values in zip(outputs, columns, strict=True)}
        return Outcome(results[:, 0], estimates, decode_records(records.read_bytes()))


def build_library(gauge: Gauge, folder: Path, flags: Sequence[str]) -> Library:
    library = Library(gauge, folder, flags)
    cellwright.generate(gauge, folder)
    names = sorted(each.name for each in library.sources.glob("*.c"))
    subprocess.run(["gcc", *flags, "-c", *names], cwd=library.sources, check=True)
    subprocess.run(["ar", "rcs", library.archive, *sorted(library.sources.glob("*.o"))], check=True)
    return library


def write_steps(path: Path, cases: Iterable[Case]) -> None:
    """In the form that player.c reads."""
    with path.open("wb") as file:
        for case in cases:
            for each in (step(Call.INIT), *case.steps):
                file.write(np.concatenate([[each.call, each.values.size], each.values.ravel()]).astype(np.int64).data)
