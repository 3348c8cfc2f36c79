"""Counts what became of the mutants, and says whether that meets the target."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from scripts.mutants.trial import Fate, Trial

TARGET = 0.9
"""The share of the mutants that change behaviour which must be caught."""
HEADINGS = ("File", "Mutants", "Self-test", "Replays", "Missed", "No difference", "Of changing", "Of all")


@dataclass(frozen=True)
class Tally:
    name: str
    fates: Counter[Fate]

    @property
    def caught(self) -> int:
        return self.fates[Fate.SELF_TEST] + self.fates[Fate.REPLAY]

    @property
    def changing(self) -> int:
        return self.caught + self.fates[Fate.DIFFERS]

    @property
    def mutants(self) -> int:
        return self.changing + self.fates[Fate.NO_DIFFERENCE]

    def row(self) -> Sequence[str]:
        counts = (self.fates[each] for each in (Fate.SELF_TEST, Fate.REPLAY, Fate.DIFFERS, Fate.NO_DIFFERENCE))
        shares = (f"{100 * self.caught / each:.1f} %" if each else "" for each in (self.changing, self.mutants))
        return [self.name, *(f"{each:,}" for each in (self.mutants, *counts)), *shares]


def tallies(trials: Sequence[Trial]) -> list[Tally]:
    """One for each file, and last the total."""
    files = dict.fromkeys(each.mutation.file for each in trials)
    by_file = [Tally(file, Counter(each.fate for each in trials if each.mutation.file == file)) for file in files]
    return [*by_file, Tally("Total", Counter(each.fate for each in trials))]


def table(counted: Sequence[Tally]) -> str:
    """In Markdown, as docs/testing.md has it."""
    lines = [f"| {' | '.join(row)} |" for row in (HEADINGS, *(each.row() for each in counted))]
    fates = counted[-1].fates
    dropped = (
        f"{fates[Fate.DOES_NOT_COMPILE]} that do not compile, and {fates[Fate.SAME_CODE]} with the same machine code"
    )
    return "\n".join([lines[0], "|---" + "|--:" * (len(HEADINGS) - 1) + "|", *lines[1:], "", f"Dropped: {dropped}."])


def failures(counted: Sequence[Tally]) -> list[str]:
    *files, total = counted
    found = [f"no mutant of {each.name} was caught" for each in files if not each.caught]
    if total.caught < TARGET * total.changing:
        found.append(f"{total.caught} of {total.changing} that change behaviour were caught, under {TARGET:.0%}")
    return found
