"""Picks, from the probe's simulated cases, few and short ones that would catch the mutants that were missed."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from scripts.mutants.trial import Subject, Trial
from scripts.replays.case_files import pack_cases
from scripts.replays.steps import Case, input_names

LONGEST_CASE = 1500
"""In calls. A longer one takes too much room in the repository."""


def missing_cases(trials: Sequence[Trial]) -> dict[Subject, list[Case]]:
    """Takes the start of a case that catches the most for each call, again and again. Real logs may not be stored."""
    shows = defaultdict[tuple[Subject, int], dict[int, int]](dict)
    for number, trial in enumerate(trials):
        for (subject, case), call in trial.shown_by.items():
            if case < subject.simulated and call < LONGEST_CASE:
                shows[subject, case][number] = call + 1
    lengths = defaultdict[tuple[Subject, int], int](int)
    while shows:
        starts = [
            (count / (calls - lengths.get(key, 0)), calls, key)
            for key, needed in shows.items()
            for count, calls in enumerate(sorted(needed.values()), 1)
        ]
        _, calls, key = max(starts, key=lambda each: each[0])
        lengths[key], caught = calls, {number for number, needed in shows[key].items() if needed <= calls}
        for each in list(shows):
            shows[each] = {number: needed for number, needed in shows[each].items() if number not in caught}
            if not shows[each]:
                del shows[each]
    chosen = defaultdict[Subject, list[Case]](list)
    for (subject, case), calls in lengths.items():
        chosen[subject].append(subject.probe.cases[case].first(calls))
    return chosen


def write_missing_cases(trials: Sequence[Trial], folder: Path, seed: int) -> None:
    """Cases that configure a pack get a file of their own, as the Python reference cannot play them."""
    files = defaultdict[tuple[Subject, str], list[Case]](list)
    for subject, cases in missing_cases(trials).items():
        for case in cases:
            files[subject, f"seed-{seed}{'-configured' * case.configures}.txt.xz"].append(case)
    for (subject, name), cases in files.items():
        (folder / subject.name).mkdir(parents=True, exist_ok=True)
        with (folder / subject.name / name).open("xb") as file:
            file.write(pack_cases(cases, input_names(subject.builder.library.gauge)))
