"""The capacity recipe on NASA's cells, each left out in turn: one window, remaining life, and SOC over a whole life."""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import cellwright
from cellwright.datasets import nasa_cell
from cellwright.report import plain_text
from cellwright_hil.bench import Bench
from cellwright_models.arrays import Floats
from cellwright_models.estimators.capacity.scoring import score_one_window, score_whole_log
from cellwright_models.estimators.life.fitting import History, history_of, life_error
from cellwright_models.estimators.life.scoring import score_life
from cellwright_models.gauge import Gauge, fit_gauge
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.recipe import load_recipe, parse_recipe
from cellwright_models.gauge.storage import save_gauge
from cellwright_models.logs.cycles import Cycle, find_cycles, record_charge_ah
from cellwright_models.logs.log import Log
from cellwright_models.text_tables import table

CELLS, UNLIKE = ("B0005", "B0006", "B0007", "B0018"), ("B0029", "B0047", "B0050")
RATED_AH, END_AH, FIRST_SCORED = 2.0, 1.4, 50
CPUS = ("cortex-m4", "cortex-m3", "cortex-m0", "rv32imc")


def rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def numbered(cycles: Sequence[Cycle]) -> History:
    """With NASA's own numbers, where the gauge counts equivalent cycles."""
    history = history_of([replace(each, used=number) for number, each in enumerate(cycles, 1)], END_AH)
    assert history
    return history


def soc_on_discharges(estimates: Estimates, gauge: Gauge, log: Log, cycles: Sequence[Cycle]) -> dict[str, float]:
    rows = np.concatenate([np.arange(each.discharge.start, each.discharge.stop) for each in cycles])
    truth = 100 * gauge.true_soc(log)[rows]
    soc, bound = (estimates[name][rows, 0] / 100 for name in ("soc_centipercent", "soc_bound_centipercent"))
    counted = np.concatenate([record_charge_ah(log, each.discharge) for each in cycles])
    return {
        "SOC": rms(soc - truth),
        "its bound covers": 100 * np.mean(np.abs(soc - truth) <= bound),
        "counter over the rated capacity": rms(100 * (1 + counted / RATED_AH).clip(0) - truth),
    }


def quiet_sampler(cpu: str) -> int:
    """Instructions that the sampler adds to an update, for a sample that raises no event."""
    steady = Log("steady", np.linspace(0, 5, 50), np.full(50, 3.705), np.full(50, 1.01), np.full(50, 25.2))
    recipes: tuple[dict[str, Any], ...] = ({"sampler": {}}, {})
    gauges = (fit_gauge(parse_recipe({"estimators": each}, "benchmark"), ()) for each in recipes)
    with_it, without = (cellwright.profile(each, cpu, log=steady).instructions for each in gauges)
    return with_it - without


def show(title: str, rows: dict[str, dict[str, float]]) -> None:
    columns = list(rows[CELLS[0]])
    rows = rows | {"mean": {name: float(np.mean([row[name] for row in rows.values()])) for name in columns}}
    cells = [[name, *(f"{value:.2f}" for value in row.values())] for name, row in rows.items()]
    print("", title, *table([["", *columns], *cells], numeric=True), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-soc", action="store_true", help="Leave out the SOC gauge, which takes most of the time.")
    parser.add_argument("--keep", type=Path, help="A folder to save the gauges in.")
    arguments = parser.parse_args()
    recipe = load_recipe("capacity")
    settings = {name: each for name, each in recipe.settings.items() if name != "soc" or not arguments.no_soc}
    recipe = replace(recipe, settings=settings, cell=recipe.cell.model_copy(update={"capacity_ah": RATED_AH}))
    logs = {name: cellwright.read_log(nasa_cell(name)) for name in CELLS}

    windows, lives, wholes = {}, {}, {}
    for name, log in logs.items():
        started, others = time.perf_counter(), [each for each in logs.values() if each is not log]
        gauge = fit_gauge(recipe, others)
        print(f"\nWithout {name}, in {time.perf_counter() - started:.0f} s:")
        print(*list(plain_text.training(gauge, None).lines)[-20:], sep="\n", flush=True)
        if arguments.keep:
            save_gauge(gauge, arguments.keep / name)
        cell = gauge.models["capacity"].parameters.cell
        cycles = find_cycles(log, cell)
        with Bench("host").connect(gauge) as device:
            windows[name] = score_one_window(device, gauge, log, cycles)
            device.reset()
            estimates = device.feed(gauge.samples(log))
        history, histories = numbered(cycles), [numbered(find_cycles(each, cell)) for each in others]
        mean_life = np.mean([each.life for each in histories if not each.censored])
        lives[name] = score_life(estimates, cycles, history, END_AH, FIRST_SCORED)
        lives[name]["mean life"] = life_error(mean_life - history.used, history, FIRST_SCORED)
        wholes[name] = score_whole_log(estimates, gauge, cycles)
        if "soc" in gauge.models:
            wholes[name] |= soc_on_discharges(estimates, gauge, log, cycles)
    show(
        "One window of each cycle: RMSE in % of the rated capacity, and the share of a new cell's that it holds",
        windows,
    )
    show("Remaining life from cycle 50: mean error in % of life; B0007 is censored", lives)
    show("The whole life in one replay: RMSE of capacity in % of rated, and of SOC on discharges in points", wholes)

    for name in UNLIKE:
        known = gauge.run(gauge.samples(cellwright.read_log(nasa_cell(name))))["capacity_uAh"] >= 0
        print(f"{name}, at another temperature: a capacity is given on {known.mean():.0%} of its samples")
    for cpu in CPUS:
        print(*plain_text.profile(cellwright.profile(gauge, cpu, log=log.rows(cycles[5].rows))).lines, sep="\n")
        print(f"  The sampler takes {quiet_sampler(cpu)} of them, for a sample that raises no event")


if __name__ == "__main__":
    main()
