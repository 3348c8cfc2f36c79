import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cellwright_models.estimators.sampler.reference import FALL, LOST, RISE, SILENCE, START
from cellwright_models.logs.samples import MISSING
from support.cells import samples


def voltage_events(gauge, millivolts, period_ms=1000):
    """Kind, millivolts and tick of each. The gauge's levels are 10 mV apart, with 5 mV of hysteresis."""
    voltage_uV = [MISSING if each is None else round(1000 * each) for each in millivolts]
    estimates = gauge.run(samples(period_ms * np.arange(len(millivolts)), voltage_uV))
    kind, value, tick = (estimates[name][:, 0] for name in ("event_kind", "event_value", "event_time_ms"))
    return [(kind[i], value[i] / 1000, tick[i]) for i in np.flatnonzero(kind)]


def test_a_crossing_is_timed_between_its_samples(gauge):
    assert voltage_events(gauge, [3706, 3708, 3716, 3720]) == [(START, 3706, 0), (RISE, 3710, 1250), (RISE, 3720, 3000)]


def test_a_jump_over_many_levels_is_one_event_at_the_last(gauge):
    assert voltage_events(gauge, [3705, 3605])[1:] == [(FALL, 3610, 950)]


def test_noise_about_a_level_is_quiet_until_it_passes_the_hysteresis(gauge):
    events = voltage_events(gauge, [3708, 3712, 3706, 3714, 3706, 3704])
    assert events[1:] == [(RISE, 3710, 500), (FALL, 3705, 4500)]


def test_a_steady_reading_is_reported_after_each_longest_silence(gauge):
    assert voltage_events(gauge, [3703] * 22, 60_000)[1:] == [(SILENCE, 3703, 600_000), (SILENCE, 3703, 1_200_000)]


def test_no_crossing_is_invented_across_a_missing_reading_or_a_gap(gauge):
    assert voltage_events(gauge, [3703, None, None, 3803])[1:] == [(LOST, 3703, 1000), (START, 3803, 3000)]
    assert voltage_events(gauge, [3703, 3803], 121_000)[1:] == [(START, 3803, 121_000)]


@given(st.lists(st.integers(-30_000, 30_000), min_size=2, max_size=200))
def test_events_lie_on_the_signal_and_follow_it_within_a_step_and_the_hysteresis(gauge, changes):
    voltage_uV, time_ms = np.cumsum(changes), 50_000 * np.arange(len(changes))
    estimates = gauge.run(samples(time_ms, voltage_uV))
    value, tick = estimates["event_value"][:, 0], estimates["event_time_ms"][:, 0]
    assert np.abs(voltage_uV - value).max() < 15_000
    assert np.abs(np.interp(tick, time_ms, voltage_uV) - value).max() < 1
