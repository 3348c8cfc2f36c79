"""The C and the Python reference agree through any mix of samples, sleeps, sets, saves and restores."""

from dataclasses import replace

import numpy as np
import pytest

from cellwright_models.errors import InputError
from cellwright_models.gauge.playing import restart
from cellwright_models.gauge.saved_state import read_record, write_record
from cellwright_models.logs.samples import MISSING, READING_LIMIT
from scripts.replays.pinned import LOG_OF, stored_gauge, stored_samples
from support.cells import spoil

CALLS = 300
ODD_READINGS = [MISSING, 0, -1, READING_LIMIT, -READING_LIMIT, 2**31 - 1]


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except InputError:
        return "refused"


def a_value(random, saved, present):
    """Often near the present one, as few of all that the type allows are of any use to the gauge."""
    near = present + int(random.integers(-2, 3)) * (abs(present) // 16 + 1)
    low, high = saved.low, saved.high
    ends = [low, high, saved.low - 1, saved.high + 1, 0]
    anywhere = int(random.integers(low, high, endpoint=True))
    return [near, near, anywhere, ends[random.integers(len(ends))]][random.integers(4)]


def spoiled(random, samples):
    readings = {
        name: each if each.ndim > 1 else spoil(random, len(each), each, ODD_READINGS, 0.1)
        for name, each in samples.readings.items()
    }
    return replace(samples, readings=readings)


def check_agreement(device, gauge, samples, seed):
    random, reference, row, records = np.random.default_rng(seed), gauge.reference(), 0, []
    device.reset()
    for number in range(CALLS):
        records.append(reference.save())
        assert read_record(device.save()) == read_record(records[-1]), f"before call {number}"
        present, kind = dict(read_record(records[-1])), random.random()
        assert [each.name for each in gauge.layout.saved if not each.allows(present[each.tag])] == []
        saved = gauge.layout.saved[random.integers(len(gauge.layout.saved))]
        value = a_value(random, saved, present[saved.tag])
        if kind < 0.5:
            part = samples.rows(slice(row, row + int(random.choice([1, 2, 7, 40, 300]))))
            row, part = (row + len(part)) % len(samples), spoiled(random, part) if kind < 0.07 else part
            np.testing.assert_equal(device.feed(part), reference.feed(part), f"call {number}")
        elif kind < 0.84:
            assert outcome(device.set, saved.name, value) == outcome(reference.set, saved.name, value), saved.name
        elif kind < 0.9:
            duration_s = int(random.choice([0, 1, 900, 40_000, 2**31, 2**32 - 1]))
            device.sleep(duration_s), reference.sleep(duration_s)
        elif kind < 0.95:
            restart(device), restart(reference)
        else:
            changed = write_record((present | {saved.tag: value, 99: 1}).items())
            record = changed if kind < 0.98 else records[random.integers(len(records))]
            assert outcome(device.restore, record) == outcome(reference.restore, record)


@pytest.mark.parametrize("name", [name for name in LOG_OF if name not in ("fleet-lfp", "ffbpn-paper")])
def test_the_c_equals_the_reference_through_random_calls(sanitized, name):
    gauge, samples = stored_gauge(name), stored_samples(name)
    with sanitized(gauge).connect(gauge) as device:
        for seed in range(2):
            check_agreement(device, gauge, samples, seed)
