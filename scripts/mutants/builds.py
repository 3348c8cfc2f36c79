"""Builds a gauge with one mutation in it, from cached objects, and finds where that departs from the original."""

import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cellwright_codegen.library import library_sources
from cellwright_models.gauge import Gauge
from scripts.mutants.mutations import Mutation
from scripts.mutants.sources import Dependencies
from scripts.replays.player import PLAYER, build_library, write_steps
from scripts.replays.steps import Case

FLAGS = ("-std=c99", "-O1", "-pipe", "-Werror=implicit-function-declaration", "-Werror=div-by-zero")
QUICK_LINKER = ["-fuse-ld=gold"] if shutil.which("ld.gold") else []
MISUSED = 2
"""The player's exit status when it cannot read its arguments or files."""


class DoesNotCompile(Exception):
    pass


@dataclass(frozen=True)
class Trace:
    """Some cases, and a checksum of what the original gives after each of their calls."""

    cases: list[Case]
    steps: Path
    sums: Path


class Builder:
    def __init__(self, gauge: Gauge, folder: Path) -> None:
        self.library = build_library(gauge, folder, FLAGS)
        self._sources, self._scratch = self.library.sources, folder / "mutant"
        self._scratch.mkdir()
        # A mutation's offset is into a file of firmware/lib, whose includes have no folders.
        for name, text in library_sources(gauge).items():
            (self._sources / name).write_text(text, encoding="utf-8")
        shutil.copy(PLAYER, self._sources)
        subprocess.run(["gcc", *FLAGS, "-c", PLAYER.name], cwd=self._sources, check=True)
        self._texts = {path.name: path.read_text(encoding="utf-8") for path in self._sources.glob("*.[ch]")}
        self._dependencies = Dependencies(self._texts)

    def trace(self, name: str, cases: Iterable[Case]) -> Trace:
        trace = Trace(list(cases), self.library.folder / f"{name}.steps", self.library.folder / f"{name}.sums")
        write_steps(trace.steps, trace.cases)
        subprocess.run([self.library.player, "learn", trace.steps, trace.sums], check=True)
        return trace

    def build(self, mutation: Mutation) -> Path | None:
        """The player with that mutation, or None if its machine code is the original's. It replaces the one before."""
        if mutation.file not in self._texts:
            return None
        objects = self._compile(mutation)
        changed = [each for each in objects if each.read_bytes() != (self._sources / each.name).read_bytes()]
        if not changed:
            return None
        player = [self._sources / "player.o"] * all(each.stem != PLAYER.stem for each in changed)
        # The linker takes from the archive only what the changed objects do not define.
        self._gcc(*QUICK_LINKER, *player, *changed, self.library.archive, "-o", "player")
        return self._scratch / "player"

    def _compile(self, mutation: Mutation) -> list[Path]:
        names, path = self._dependencies.affected_by(mutation.file, mutation.offset), self._sources / mutation.file
        path.write_text(mutation.apply(self._texts[mutation.file]), encoding="utf-8")
        try:
            if names:
                self._gcc(*FLAGS, "-c", *(self._sources / name for name in names))
        finally:
            path.write_text(self._texts[mutation.file], encoding="utf-8")
        return [(self._scratch / name).with_suffix(".o") for name in names]

    def _gcc(self, *arguments: str | Path) -> None:
        if subprocess.run(["gcc", *arguments], cwd=self._scratch, capture_output=True).returncode:
            raise DoesNotCompile


def passes_self_test(player: Path) -> bool:
    return _play(player, "self-test").returncode == 0


def differences(player: Path, trace: Trace) -> dict[int, int]:
    """For each case that differs, crashes or hangs, the first call that does. Both are counted from 0."""
    result = _play(player, "check", trace.steps, trace.sums)
    found = {int(case): int(call) for case, call in map(str.split, result.stdout.splitlines())}
    # A mutant that wrecks the stack dies before it can say where, so it is put down to the end of the last case.
    return found or ({len(trace.cases) - 1: len(trace.cases[-1]) - 1} if result.returncode else {})


def _play(player: Path, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    result = subprocess.run([player, *arguments], capture_output=True, text=True)
    if result.returncode == MISUSED:
        raise RuntimeError(f"{player} could not read {arguments}.")
    return result
