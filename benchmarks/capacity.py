"""The capacity recipe on NASA's cells, each left out in turn: one window, remaining life, and SOC over a whole life."""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import cellwright
from cellwright import reports
from cellwright.console import table
from cellwright.datasets import nasa_cell
from cellwright_hil.bench import Bench
from cellwright_hil.device import Device
from cellwright_models.arrays import Floats
from cellwright_models.capacity.cycles import Cycle, find_cycles
from cellwright_models.estimator import Estimates
from cellwright_models.gauge import Gauge, fit_gauge
from cellwright_models.gauge_folder import save_gauge
from cellwright_models.life.fitting import History, history_of, life_error
from cellwright_models.log import Log
from cellwright_models.recipe import load_recipe, parse_recipe

CELLS, UNLIKE = ("B0005", "B0006", "B0007", "B0018"), ("B0029", "B0047", "B0050")
RATED_AH, END_AH, FIRST_SCORED = 2.0, 1.4, 50
CPUS = ("cortex-m4", "cortex-m3", "cortex-m0", "rv32imc")


def rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def window_pieces(gauge: Gauge, log: Log, cycles: Sequence[Cycle]) -> Iterator[Log]:
    """Of each cycle, the samples inside the gauge's best window."""
    window = gauge.models["capacity"].scores["windows"][0]
    direction = np.sign(window["current_a"])
    for cycle in cycles:
        record = (cycle.charge if direction > 0 else None) or cycle.discharge
        onward_v = np.where(
            direction * log.current_a[record.rows] > 0.1, direction * log.voltage_v[record.rows], -np.inf
        )
        first, last = (record.start + np.argmax(onward_v >= direction * window[each]) for each in ("from_v", "to_v"))
        yield log.rows(slice(first, max(first + 1, last)))


def one_window(device: Device, gauge: Gauge, log: Log, cycles: Sequence[Cycle]) -> dict[str, float]:
    """The gauge and its clock are reset before each window. One that gives nothing is scored as the rated capacity."""
    device.reset()
    commissioning = next(each for each in cycles if each.charge)
    device.feed(gauge.samples(log.rows(commissioning.rows)))
    device.set("capacity_uAh", -1)
    saved, pieces = device.save(), list(window_pieces(gauge, log, cycles))
    truth_ah = np.array([each.capacity_ah for each in cycles])
    figures = {"holds": max(np.ptp(each.charge_ah) for each in pieces[:3]) / truth_ah[:3].max() * 100}
    for name, record in {"alone": None, "commissioned": saved}.items():
        readings = []
        for piece in pieces:
            device.reset()
            if record:
                device.restore(record)
            estimates = device.feed(gauge.samples(piece))
            readings.append([estimates[each][-1, 0] / 1e6 for each in ("capacity_uAh", "capacity_bound_uAh")])
        capacity_ah, bound_ah = np.array(readings).T
        error_ah = np.where(capacity_ah > 0, capacity_ah, RATED_AH) - truth_ah
        figures[name] = 100 * rms(error_ah) / RATED_AH
    return figures | {"abstained": np.sum(capacity_ah < 0), "covered": 100 * np.mean(np.abs(error_ah) <= bound_ah)}


def linear_trend(history: History) -> Floats:
    """Cycles left on the straight line through all capacities so far."""
    left = np.zeros(len(history.used))
    for k in range(2, len(left)):
        slope, start = np.polyfit(history.used[: k + 1], history.capacity_ah[: k + 1], 1)
        left[k] = (END_AH - start) / min(slope, -1e-9) - history.used[k]
    return np.clip(left, 0, None)


def numbered(cycles: Sequence[Cycle]) -> History:
    """With NASA's own numbers, where the gauge counts equivalent cycles."""
    history = history_of([replace(each, used=number) for number, each in enumerate(cycles, 1)], END_AH)
    assert history
    return history


def remaining_life(estimates: Estimates, cycles: Sequence[Cycle], others: Sequence[History]) -> dict[str, float]:
    history, ends = numbered(cycles), [each.discharge.stop - 1 for each in cycles]
    left, low, high = (
        estimates[name][ends, 0].astype(float) for name in ("cycles_left", "cycles_left_low", "cycles_left_high")
    )
    truth = history.life - history.used
    inside = ((low <= truth) | history.censored) & (truth <= high)
    scored = (history.used >= FIRST_SCORED) & (truth >= 0)
    mean_life = np.mean([each.life for each in others if not each.censored])
    guesses = {"gauge": left, "linear trend": linear_trend(history), "mean life": mean_life - history.used}
    errors = {name: life_error(each, history, FIRST_SCORED) for name, each in guesses.items()}
    return errors | {"covered": 100 * inside[scored].mean(), "median width": np.median((high - low)[scored])}


def whole_life(estimates: Estimates, gauge: Gauge, log: Log, cycles: Sequence[Cycle]) -> dict[str, float]:
    ends, truth_ah = [each.discharge.stop - 1 for each in cycles], np.array([each.capacity_ah for each in cycles])
    capacity_ah, bound_ah = (estimates[name][ends, 0] / 1e6 for name in ("capacity_uAh", "capacity_bound_uAh"))
    figures = {
        "capacity": 100 * rms(capacity_ah - truth_ah) / RATED_AH,
        "covered": 100 * np.mean(np.abs(capacity_ah - truth_ah) <= bound_ah),
    }
    if "soc" not in gauge.models:
        return figures
    rows = np.concatenate([np.arange(each.discharge.start, each.discharge.stop) for each in cycles])
    truth = 100 * gauge.true_soc(log)[rows]
    soc, bound = (estimates[name][rows, 0] / 100 for name in ("soc_centipercent", "soc_bound_centipercent"))
    counted = np.concatenate(
        [log.charge_ah[each.discharge.rows] - log.charge_ah[each.discharge.start] for each in cycles]
    )
    return figures | {
        "SOC": rms(soc - truth),
        "SOC covered": 100 * np.mean(np.abs(soc - truth) <= bound),
        "SOC by rated capacity": rms(100 * (1 + counted / RATED_AH).clip(0) - truth),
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
        print(*list(reports.training(gauge, None).lines)[-20:], sep="\n", flush=True)
        if arguments.keep:
            save_gauge(gauge, arguments.keep / name)
        cell = gauge.models["capacity"].parameters.cell
        cycles = find_cycles(log, cell)
        with Bench("host").connect(gauge) as device:
            windows[name] = one_window(device, gauge, log, cycles)
            device.reset()
            estimates = device.feed(gauge.samples(log))
        lives[name] = remaining_life(estimates, cycles, [numbered(find_cycles(each, cell)) for each in others])
        wholes[name] = whole_life(estimates, gauge, log, cycles)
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
        print(*reports.profile(cellwright.profile(gauge, cpu, log=log.rows(cycles[5].rows))).lines, sep="\n")
        print(f"  The sampler takes {quiet_sampler(cpu)} of them, for a sample that raises no event")


if __name__ == "__main__":
    main()
