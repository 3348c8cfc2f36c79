import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellwright_models.estimators.clock import Flag
from cellwright_models.gauge import fit_gauge
from cellwright_models.gauge.recipe import parse_recipe
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import MISSING, READING_LIMIT
from support.cells import samples

steps = st.lists(st.tuples(st.integers(0, 60_000), st.integers(-READING_LIMIT, READING_LIMIT)), min_size=2, max_size=50)


def charge(gauge, fed):
    return gauge.run(fed)["charge_uAh"][:, 0].tolist()


@given(steps, st.integers(0, 2**32 - 1))
def test_the_count_is_the_exact_integral_rounded_down_from_any_tick(gauge, steps, first_tick):
    interval_ms, current_uA = zip(*steps, strict=True)
    pairs = zip(itertools.pairwise(current_uA), interval_ms[1:], strict=True)
    exact = sum(Fraction((a + b) * dt, 2 * 3_600_000) for (a, b), dt in pairs)
    assert charge(gauge, samples(first_tick + np.cumsum(interval_ms), current_uA=current_uA))[-1] == math.floor(exact)


def test_a_drain_of_one_microamp_is_not_rounded_away(gauge):
    assert charge(gauge, samples(np.arange(360_001) * 100, current_uA=-1))[-1] == -10


def test_a_gap_a_step_back_and_a_sleep_count_nothing_and_say_why(gauge):
    fed = samples([0, 120_000, 240_001, 100, 1100, 2100], current_uA=3_600_000, sleep_s=[0, 0, 0, 0, 9, 0])
    assert charge(gauge, fed) == [0, 120_000, 120_000, 120_000, 120_000, 121_000]
    assert gauge.run(fed)["clock_flags"][:, 0].tolist() == [Flag.FIRST, 0, Flag.GAP, Flag.STEP_BACK, Flag.SLEPT, 0]


def test_a_missing_current_is_bridged_up_to_the_longest_gap(gauge):
    current_uA = [3_600_000, MISSING, 3_600_000, MISSING, 3_600_000]
    assert (
        charge(gauge, samples([0, 60_000, 120_000, 190_000, 260_000], current_uA=current_uA)) == [0, 0] + [120_000] * 3
    )


@pytest.mark.parametrize("pause_s", [70, 2**32 / 1000 + 1])
def test_a_gap_in_a_log_counts_nothing_even_if_the_tick_hides_it(gauge, pause_s):
    ones = np.ones(2)
    log = Log("paused", np.array([0, pause_s]), 3.7 * ones, 3.6 * ones, 25 * ones)
    assert charge(gauge, gauge.samples(log)) == [0, 0]


def test_a_gauge_keeps_counting_at_the_pace_of_its_training_logs_and_says_when_a_log_is_slower(gauge):
    ones = np.ones(13)
    slow = Log("slow", 300.0 * np.arange(13), 3.7 * ones, ones, 25 * ones)
    patient = fit_gauge(parse_recipe({}, "defaults"), [slow])
    assert charge(patient, patient.samples(slow))[-1] == 1_000_000
    assert "longest_gap_s" in gauge.remarks(slow)[0]
