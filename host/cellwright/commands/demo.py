"""`cellwright demo`"""

import shlex
from pathlib import Path

from cellwright.arguments import LogSource, as_log
from cellwright.commands.profile import profile
from cellwright.commands.replay import replay
from cellwright.commands.train import train
from cellwright.datasets import SIMULATED_LOG, data_folder
from cellwright.defaults import DEFAULT_RECIPE
from cellwright.output_files import writing
from cellwright.progress import Progress, silent
from cellwright.readers import NO_OPTIONS
from cellwright.report.page_file import claim_page
from cellwright.results import Demo
from cellwright_hil.boards import find_board
from cellwright_models.gauge.recipe import parse_recipe
from cellwright_models.logs.options import LogOptions

STEPS = 3000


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
