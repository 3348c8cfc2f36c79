"""Capacity, resistance and remaining life from the compiled C, under sanitizers, on a simulated cell."""

from dataclasses import replace

import numpy as np
import pytest

from cellwright_hil.bench import Bench
from cellwright_models.estimators.capacity.parameters import Flag
from cellwright_models.logs.samples import MISSING
from support.ageing_cell import Cell, life, train
from support.cells import hostile_samples, samples, spoil
from support.circuit_cell import as_samples
from support.needs import need_board


@pytest.fixture(scope="module")
def connected(sanitized, capacity_gauge):
    with sanitized(capacity_gauge).connect(capacity_gauge) as device:
        yield device


@pytest.fixture
def device(connected):
    connected.reset()
    return connected


def checked(device, gauge, fed):
    """Each output of a gauge that has just started. They must equal the reference's."""
    fed = as_samples(fed.log()) if isinstance(fed, Cell) else fed
    device.reset()
    estimates = device.feed(fed)
    np.testing.assert_equal(estimates, gauge.run(fed))
    return {name: values[:, 0] for name, values in estimates.items()}


@pytest.fixture
def run(device, capacity_gauge):
    return lambda fed: checked(device, capacity_gauge, fed)


@pytest.fixture(scope="module")
def resting_gauge():
    """Trained on one discharge in steps, with a long rest after each."""
    cell = Cell(soc=0.5).fill()
    for soc in np.linspace(0.95, 0, 20):
        cell.rest(2000).to(soc)
    return train([cell.log()], life={})


def damaged(fed, seed):
    """With noise, dropouts, spikes, gaps, sleeps and steps back, rare enough that cycles still give readings."""
    random, count = np.random.default_rng(seed), len(fed)
    for reading in fed.readings.values():
        reading += random.integers(-500, 500, count)
        places = random.random(count) < 0.002
        reading[places] = random.choice([MISSING, 0, 1_500_000_000, -900_000_000], places.sum())
    jumps_ms = spoil(random, count, 0, [200_000, 10**7, 2**31], 0.002)
    fed.sleep_s[random.random(count) < 0.001] = 10**5
    return replace(fed, time_ms=(fed.time_ms + np.cumsum(jumps_ms)) % 2**32)


@pytest.mark.parametrize("seed", range(4))
def test_hostile_and_damaged_samples_give_the_references_outputs(run, seed):
    assert run(hostile_samples(seed))["capacity_uAh"].max() <= 2_600_000
    outputs = run(damaged(as_samples(life(0.02, 30)), seed))
    assert abs(outputs["capacity_uAh"][-1] - 1_420_000) <= outputs["capacity_bound_uAh"][-1]


def test_the_emulated_chip_equals_the_reference(capacity_gauge):
    need_board("stm32f405")
    with Bench("stm32f405").connect(capacity_gauge) as chip:
        assert checked(chip, capacity_gauge, damaged(as_samples(life(0.05, 6)), 0))["cycles_left"][-1] > 0


@pytest.mark.parametrize("period_s", [0.5, 20])
@pytest.mark.parametrize(("start", "stop"), [(0.9, 0.01), (0.05, 0.93)])
def test_part_of_a_cycle_gives_the_capacity(run, start, stop, period_s):
    outputs = run(Cell(1.6, start, 0.066, period_s=period_s).to(stop))
    assert (outputs["capacity_uAh"][0], outputs["health_centipercent"][0]) == (-1, -1)
    assert not (outputs["capacity_flags"] & Flag.FROM_COUNT).any()
    assert abs(outputs["capacity_uAh"][-1] - 1_600_000) < 40_000 < outputs["capacity_bound_uAh"][-1] < 200_000
    assert outputs["health_centipercent"][-1] == pytest.approx(8000, abs=200)


def test_a_count_from_full_to_empty_needs_no_steady_load(run):
    cell = Cell(1.5, 0.9).fill()
    for number, soc in enumerate(np.linspace(0.98, 0, 50)):
        cell.to(soc, amps=(1.0, 2.0)[number % 2])
    outputs = run(cell)
    assert not (outputs["capacity_flags"] & Flag.FROM_WINDOW).any()
    assert outputs["capacity_uAh"][-1] == pytest.approx(1_500_000, rel=0.01)


def test_two_long_rests_give_the_capacity_of_a_cell_that_is_never_full_or_empty(sanitized, resting_gauge):
    cell = Cell(1.7, 0.9).rest(2000).to(0.7).rest(2000).to(0.2).rest(2000).to(0.3)
    with sanitized(resting_gauge).connect(resting_gauge) as device:
        outputs = checked(device, resting_gauge, cell)
        checked(device, resting_gauge, damaged(as_samples(cell.to(0.9).rest(9000).to(0.1).rest(9000).log()), 1))
    assert abs(outputs["capacity_uAh"][-1] - 1_700_000) < 30_000 < outputs["capacity_bound_uAh"][-1]
    assert outputs["cycles_left"][-1] == -1


def test_cycles_that_say_too_little_leave_the_estimate_and_widen_its_bound(run):
    cell = Cell(1.8, 0).cycle().fill().rest()
    known = cell.rows
    for _ in range(20):
        cell.to(0.9).rest().fill().rest().fill().rest()
    outputs = run(cell.to(0.6, amps=0.7).to(0.7))
    assert np.ptp(outputs["capacity_uAh"][known:]) == 0
    assert outputs["capacity_bound_uAh"][-1] > outputs["capacity_bound_uAh"][known]


@pytest.mark.parametrize("kind", ["gap under load", "impossible current", "collapse"])
def test_a_count_that_cannot_be_right_is_not_used(run, kind):
    fed = as_samples(Cell(0.1 if kind == "collapse" else 1.8, 0.98, period_s=2).fill().to(0, amps=1.6).log())
    if kind == "gap under load":
        fed.time_ms[-900:] += 600_000
    elif kind == "impossible current":
        fed.readings["current_uA"][-900] = -500_000_000
    assert run(fed)["capacity_uAh"].max() == -1


def test_one_wild_cycle_moves_the_estimate_by_a_bounded_step(run):
    cell = Cell(1.9, 0).cycle().fill().rest()
    cell.capacity_ah = 1.0
    outputs = run(cell.to(0, amps=1.6))
    assert np.abs(np.diff(outputs["capacity_uAh"][outputs["capacity_uAh"] > 0])).max() <= 100_000
    assert 1_700_000 < outputs["capacity_uAh"][-1] < 1_000_000 + outputs["capacity_bound_uAh"][-1]


@pytest.mark.parametrize(("degc", "amps"), [(4, 2), (43, 2), (25, 4)])
def test_unfamiliar_conditions_give_no_reading_and_a_wide_bound(run, degc, amps):
    cell = Cell(1.9, 0).cycle().fill().rest()
    known = cell.rows
    cell.capacity_ah, cell.degc = 1.5, degc
    outputs = run(cell.to(0, amps))
    assert np.ptp(outputs["capacity_uAh"][known:]) == 0
    assert outputs["capacity_flags"][-1] == Flag.UNFAMILIAR
    assert outputs["capacity_bound_uAh"][-1] > 400_000


def test_soc_is_in_doubt_where_the_capacity_cannot_be_learned(run):
    outputs = run(Cell(1.3, degc=4).rest().to(0.4))
    assert abs(outputs["soc_centipercent"][-1] - 4000) < outputs["soc_bound_centipercent"][-1] > 2500


def test_resistance_follows_steps_in_the_current(run):
    cell = Cell(soc=0.95, period_s=1).rest(5)
    for ohm in np.repeat([0.04, 0.08], 25):
        cell.ohm = ohm
        cell.to(cell.soc - 0.001).rest(5)
    resistance_uOhm = run(cell)["resistance_uOhm"]
    assert resistance_uOhm[0] == -1
    assert resistance_uOhm[[cell.rows // 2 - 1, -1]] == pytest.approx([40_000, 80_000], rel=0.03)


def test_the_learned_capacity_sets_soc_and_the_charge_left(run):
    cell = Cell(1.45, 0, 0.072).cycle().fill().rest()
    known = cell.rows
    outputs = run(cell.to(0.3))
    assert np.abs(outputs["soc_centipercent"] / 100 - 100 * cell.true_soc)[known:].max() < 2
    assert outputs["charge_left_uAh"][-1] == pytest.approx(0.3 * 1_450_000, rel=0.06)
    assert outputs["time_to_empty_s"][-1] == pytest.approx(0.3 * 1.45 / 2 * 3600, rel=0.1)


def test_all_that_was_learned_survives_a_reset(device):
    before = device.feed(as_samples(life(0.03, 5)))
    record = device.save()
    for _ in range(3):
        device.reset()
        device.restore(record)
        record = device.save()
    after = device.feed(samples([0], 3_000_000))
    for name in ("capacity_uAh", "capacity_bound_uAh", "resistance_uOhm", "decicycles", "cycles_left"):
        assert after[name][0, 0] == before[name][-1, 0] > 0


def test_a_swapped_cell_is_believed_after_a_restore(device):
    device.feed(as_samples(life(0.01, 2)))
    record = device.save()
    device.reset()
    device.restore(record)
    outputs = device.feed(as_samples(Cell(1.45, 0.9, 0.072).to(0.01).log()))
    assert outputs["capacity_uAh"][-1, 0] == pytest.approx(1_450_000, rel=0.03)


def test_full_cycles_correct_the_windows_but_not_those_of_a_retrained_gauge(device, sanitized, lives):
    def fed(cell):
        """With a voltage curve of another shape, between the same ends."""
        log = cell.log()
        return as_samples(
            replace(log, voltage_v=np.interp(log.voltage_v, [2, 3.2, 3.5, 3.9, 5], [2, 3.2, 3.43, 3.9, 5]))
        )

    def misread(on, record=None):
        on.reset()
        if record:
            on.restore(record)
            on.set("capacity_uAh", -1)
        capacity_uAh = on.feed(fed(Cell(1.8, 0.9, 0.058).to(0.01)))["capacity_uAh"][:, 0]
        return abs(capacity_uAh[capacity_uAh > 0][0] - 1_800_000)

    device.feed(fed(Cell(1.8, 0, 0.058).cycle().cycle().cycle().cycle()))
    record = device.save()
    assert misread(device, record) < 0.7 * misread(device)
    retrained = train(lives[:2], life={})
    with sanitized(retrained).connect(retrained) as other:
        assert misread(other, record) == misread(other)


def test_the_application_can_set_the_capacity(device):
    device.set("capacity_uAh", 1_700_000)
    outputs = device.feed(samples([0]))
    assert (outputs["capacity_uAh"][0, 0], outputs["health_centipercent"][0, 0] // 10) == (1_700_000, 849)
    assert outputs["cycles_left"][0, 0] == pytest.approx(25, abs=5)


@pytest.mark.parametrize("fade_ah", [0.008, 0.013, 0.02])
def test_the_interval_of_remaining_life_holds_the_truth(run, fade_ah):
    cycles = round(0.6 / fade_ah)
    outputs = run(as_samples(life(fade_ah, cycles + 3)))
    truth = cycles + 1 - outputs["decicycles"] / 10
    later = (truth < 0.6 * cycles) & (truth > 0)
    assert ((outputs["cycles_left_low"] <= truth) & (truth <= outputs["cycles_left_high"]))[later].all()
    assert np.abs(outputs["cycles_left"] - truth)[later].mean() < 0.15 * cycles
    assert outputs["cycles_left"][-1] == 0


def test_capacity_that_comes_back_after_a_rest_does_not_lengthen_life(run):
    cell, ends = Cell(soc=0), []
    for number, recovered_ah in enumerate([0] * 25 + [0.1, 0.05, 0.02, 0]):
        cell.capacity_ah = 2 - 0.012 * number + recovered_ah
        ends.append(cell.cycle().rows - 1)
    outputs = run(cell)
    assert outputs["capacity_uAh"][ends[25]] > outputs["capacity_uAh"][ends[24]] + 50_000
    assert outputs["cycles_left"][ends[25:]].max() <= outputs["cycles_left"][ends[24]] + 1
