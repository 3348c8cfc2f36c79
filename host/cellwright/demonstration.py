"""`cellwright demo`"""

import shlex
from dataclasses import dataclass
from pathlib import Path

from cellwright import DEFAULT_RECIPE
from cellwright.arguments import LogSource, Progress, as_log, silent
from cellwright.datasets import SIMULATED_LOG, data_folder
from cellwright.output_files import writing
from cellwright.pages import claim_page
from cellwright.profiling import profile
from cellwright.readers import NO_OPTIONS
from cellwright.running import replay
from cellwright.training import train
from cellwright_hil.boards import find_board
from cellwright_hil.profile import Profile
from cellwright_hil.verdict import Verdict
from cellwright_models.gauge import Gauge
from cellwright_models.log_options import LogOptions
from cellwright_models.recipe import parse_recipe

STEPS = 3000


@dataclass(frozen=True)
class Demo:
    simulated: bool
    gauge: Gauge
    verdict: Verdict
    profile: Profile
    nasa_command: str
    remarks: tuple[str, ...]


def demo(
    log: LogSource | None = None,
    *,
    board: str = "stm32f405",
    report: str | Path | None = None,
    options: LogOptions = NO_OPTIONS,
    progress: Progress = silent,
) -> Demo:
    """Train the default gauge on `log` or on the bundled simulated cell, replay it on the board, and profile it."""
    cpu = find_board(board).cpu
    remarks = ["This cell is simulated, with PyBaMM. Its errors say nothing of a real cell's."] * (log is None)
    remarks.append(f"Training is cut to {STEPS:,} steps, and the replay includes the rows that were trained on.")
    with writing() as outputs:
        outputs.protect_logs(log)
        write_page = claim_page(outputs, report)
        outputs.protect_logs(loaded := as_log(SIMULATED_LOG if log is None else log, options))
        recipe = parse_recipe({"estimators": {DEFAULT_RECIPE: {"steps": STEPS}}}, "the demo")
        gauge = train(loaded, recipe=recipe, progress=progress)
        verdict = replay(gauge, loaded, board=board, progress=progress)
        progress("Counting instructions")
        cost = profile(gauge, cpu, log=loaded)
        write_page("replay", verdict, gauge, loaded, cpu, cost, remarks)
    command = f"cellwright download nasa && cellwright demo {shlex.quote(str(data_folder() / 'nasa' / 'B0005.mat'))}"
    return Demo(log is None, gauge, verdict, cost, command, tuple(remarks))
