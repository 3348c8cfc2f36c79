"""Changes one operator or constant at a time in the estimators' C, and counts the changes that are caught."""

import argparse
import tempfile
from pathlib import Path

from scripts.mutants import report
from scripts.mutants.missing_cases import write_missing_cases
from scripts.mutants.mutations import draw
from scripts.mutants.sources import mutated_files
from scripts.mutants.trial import Fate, Subject, prepare, try_mutant
from scripts.replays.pinned import LOG_OF
from scripts.replays.steps import count_calls


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.mutants", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="draws the mutants and the probe")
    parser.add_argument("--count", type=int, default=1500, help="about how many mutants to draw")
    parser.add_argument("--files", default="*", help="a pattern for the files to mutate, such as 'cw_soc*'")
    parser.add_argument("--keep", type=Path, help="a folder for the cases that would catch the missed mutants")
    options = parser.parse_args()
    if not (files := [each for each in mutated_files() if each.match(options.files)]):
        parser.error(f"no file of an estimator matches {options.files}.")

    with tempfile.TemporaryDirectory(prefix="mutants-") as folder:
        subjects = [prepare(name, Path(folder), options.seed) for name in LOG_OF]
        print(_describe(subjects, options.seed), flush=True)
        trials = []
        for mutation in draw(files, options.count, options.seed):
            trials.append(trial := try_mutant(mutation, subjects))
            if trial.fate in (Fate.DIFFERS, Fate.NO_DIFFERENCE):
                print(mutation, trial.fate.value, flush=True)
    if options.keep:
        write_missing_cases(trials, options.keep, options.seed)
    print(f"\n{report.table(counted := report.tallies(trials))}")
    if failures := report.failures(counted):
        raise SystemExit(f"The target is missed: {'; '.join(failures)}.")


def _describe(subjects: list[Subject], seed: int) -> str:
    pinned = sum(count_calls(each.pinned.cases) for each in subjects)
    simulated = sum(count_calls(each.probe.cases[: each.simulated]) for each in subjects)
    real = sum(count_calls(each.probe.cases[each.simulated :]) for each in subjects)
    return f"Seed {seed}. The pinned cases make {pinned:,} calls; the probe {simulated:,} simulated and {real:,} real."


if __name__ == "__main__":
    main()
