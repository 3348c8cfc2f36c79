"""The two worked examples, with short trainings, on packs simulated with PyBaMM. The figures are the compiled C's."""

import numpy as np
import pytest
from benchmarks.packs import compiled
from examples.packs import scenarios, simulation
from examples.packs.simulation import E_BIKE, HOME_BATTERY

import cellwright
from cellwright_models.estimators.pack.parameters import Flag


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    simulation.main(folder := tmp_path_factory.mktemp("simulated"))
    return folder


@pytest.fixture(scope="module")
def e_bike(files):
    (files / "short.toml").write_text("[estimators.soc]\nsteps = 3000\n")
    cell = cellwright.train(sorted(files.glob("nmc-*")), recipe=files / "short.toml", capacity_ah=5)
    return cellwright.configure(cell, E_BIKE.settings)


@pytest.fixture(scope="module")
def home_battery(files):
    (files / "lfp.toml").write_text((simulation.HERE / "lfp-cell.toml").read_text() + "steps = 3000\n")
    return cellwright.configure(
        cellwright.train(recipe=files / "lfp.toml", ocv=files / "lfp-ocv.csv"), HOME_BATTERY.settings
    )


def test_both_examples_pass_a_replay(e_bike, home_battery, files):
    assert cellwright.replay(e_bike, files / "e-bike-ride.bdf.csv").passed
    assert cellwright.replay(home_battery, files / "home-evening.bdf.csv").passed


def test_the_display_reaches_zero_just_before_the_weak_cell_cuts_off(e_bike, home_battery):
    cycles = {
        e_bike: E_BIKE.cycle(simulation.commute(0, 1), 1),
        home_battery: HOME_BATTERY.cycle(np.full(3000, -0.3), 5),
    }
    for gauge, (log, _) in cycles.items():
        shown = compiled(gauge, log)["display_centipercent"]
        assert shown.max() == 10_000
        assert 0 < scenarios.stranded(log, shown) < 0.03


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("sleep", [(0.3, 0.96, 8 * 3600), (0.6, 0.5, 90 * scenarios.DAY_S)], ids=["charged", "stored"])
def test_soc_is_right_a_minute_after_waking(e_bike, sleep, counted):
    woken = scenarios.woken(*sleep, counted)
    assert abs(compiled(e_bike, woken.log)["soc_centipercent"] / 100 - 100 * woken.soc)[woken.start] < 3


def test_ninety_days_on_the_plateau_are_admitted_to_and_leave_the_capacity_alone(home_battery):
    days = scenarios.ninety_days()
    outputs = {name: each[days.start :] for name, each in compiled(home_battery, days.log).items()}
    assert (
        np.abs(outputs["soc_centipercent"] - 10_000 * days.soc[days.start :]) <= outputs["soc_bound_centipercent"]
    ).all()
    assert outputs["pack_flags"][[0, -1]].tolist() == [0, Flag.FULL_CHARGE_NEEDED]
    assert outputs["capacity_uAh"] == pytest.approx(280e6, rel=0.03)
