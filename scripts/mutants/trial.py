"""Tries one mutant: on the self-tests, then on the pinned cases, and if it survives both, on the wide probe."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from scripts.mutants.builds import Builder, DoesNotCompile, Trace, differences, passes_self_test
from scripts.mutants.mutations import Mutation
from scripts.mutants.probe import real_cases, simulated_cases
from scripts.replays.pinned import (
    digest_file,
    pinned_cases,
    replay_cases,
    replay_files,
    stored_gauge,
    unexpected_digests,
)


class Fate(enum.Enum):
    DOES_NOT_COMPILE = "does not compile"
    SAME_CODE = "gives the same machine code"
    SELF_TEST = "is caught by the self-test"
    REPLAY = "is caught by a replay"
    DIFFERS = "survives, and the probe shows a difference"
    NO_DIFFERENCE = "survives, and no difference is found"


@dataclass(frozen=True, eq=False)
class Subject:
    """A stored gauge, ready for its mutants."""

    name: str
    builder: Builder
    pinned: Trace
    probe: Trace
    simulated: int
    """How many of the probe's cases are simulated. The real logs follow them."""


@dataclass(frozen=True)
class Trial:
    mutation: Mutation
    fate: Fate
    shown_by: dict[tuple[Subject, int], int] = field(default_factory=dict)
    """For each of the probe's cases that shows a difference, the first call that does."""


def prepare(name: str, folder: Path, seed: int) -> Subject:
    """A mutant is compared with the original, so the original must first give what the release did."""
    gauge = stored_gauge(name)
    builder = Builder(gauge, folder / name)
    for file in replay_files(name):
        if unexpected_digests(file, builder.library.play(replay_cases(name, file)).digests()):
            raise SystemExit(f"{digest_file(file)}: the C differs before any mutation. Run the tests of tests/release.")
    if not passes_self_test(builder.library.player):
        raise SystemExit(f"{name}: its self-test fails before any mutation.")
    simulated = simulated_cases(name, gauge, seed)
    pinned, probe = builder.trace("pinned", pinned_cases(name)), builder.trace("probe", simulated + real_cases(gauge))
    if differences(builder.library.player, pinned) or differences(builder.library.player, probe):
        raise SystemExit(f"{name}: the C hangs, or gives other outputs on a second run, before any mutation.")
    return Subject(name, builder, pinned, probe, len(simulated))


def try_mutant(mutation: Mutation, subjects: Sequence[Subject]) -> Trial:
    players = {}
    for subject in subjects:
        try:
            player = subject.builder.build(mutation)
        except DoesNotCompile:
            return Trial(mutation, Fate.DOES_NOT_COMPILE)
        if player and not passes_self_test(player):
            return Trial(mutation, Fate.SELF_TEST)
        if player:
            players[subject] = player
    if not players:
        return Trial(mutation, Fate.SAME_CODE)
    if any(differences(player, subject.pinned) for subject, player in players.items()):
        return Trial(mutation, Fate.REPLAY)
    shown_by = {
        (subject, case): call
        for subject, player in players.items()
        for case, call in differences(player, subject.probe).items()
    }
    return Trial(mutation, Fate.DIFFERS if shown_by else Fate.NO_DIFFERENCE, shown_by)
