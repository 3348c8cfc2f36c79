"""The C packers, read back by cantools with the generated DBC."""

import subprocess
from pathlib import Path

import cantools
import numpy as np
import pytest

from cellwright_codegen.library import generate_library
from cellwright_models.logs.samples import MISSING
from support.packs import build_program, hostile_pack_samples

LIMITS = (56_899, 100_099, 0, 44_801)


@pytest.fixture(scope="module")
def database(pack_gauge):
    return cantools.database.load_string(generate_library(pack_gauge)["my_cell.dbc"], "dbc", strict=True)


@pytest.fixture(scope="module")
def frames(pack_gauge, tmp_path_factory):
    program = build_program(pack_gauge, Path(__file__).with_name("can_harness.c"), tmp_path_factory.mktemp("can"))

    def run(rows):
        printed = subprocess.check_output(program, input=np.array(rows).astype("<i4").tobytes()).decode()
        lines = ((each.split(":") for each in line.split()) for line in printed.splitlines())
        return [{int(number): bytes.fromhex(text) for number, text in line} for line in lines]

    return run


def row(display=5000, readings=(51_234_000, -12_360_000, -5_040), limits=LIMITS, alarms=(0, 0)):
    voltage_uV, current_uA, mdegC = readings
    return [*limits, *alarms, display, 0, current_uA, voltage_uV, mdegC, 0, 0, 0, 0]


def test_every_output_comes_back_in_its_unit(frames, database, pack_gauge):
    fed = hostile_pack_samples(3).rows(slice(300))
    fed.sleep_s[:] = 0
    found = frames([[*[0] * 7, *each] for each in np.column_stack([fed.time_ms, *fed.readings.values()])])
    expected = pack_gauge.run(fed)
    wanted = np.hstack(
        [
            expected[each.name] / [column.counts_per_unit for column in each.columns]
            for each in pack_gauge.layout.outputs
        ]
    )
    decoded = [
        [value for key in each if key >= 0x600 for value in database.decode_message(key, each[key], False).values()]
        for each in found
    ]
    np.testing.assert_allclose(decoded, wanted, rtol=1e-12)


def test_the_inverters_frames_have_the_usual_bytes(frames, database):
    (found,) = frames([row(alarms=(1 << 1 | 1 << 8, 1 << 4 | 1 << 11))])
    assert {key: each.hex() for key, each in found.items() if key < 0x600} == {
        0x351: "3802e8030000c101",
        0x355: "32006400",
        0x356: "031484ffceff",
        0x359: "0201100801504e",
        0x35C: "8000",
        0x35E: b"ACME    ".hex(),
    }
    decoded = {
        name: value for key in found for name, value in database.decode_message(key, found[key]).items() if key < 0x35E
    }
    assert {name: value for name, value in decoded.items() if value} == pytest.approx(
        {"charge_voltage": 56.8, "charge_current": 100, "discharge_voltage": 44.9, "soc": 50, "health": 100}
        | {"voltage": 51.23, "current": -12.4, "temperature": -5, "modules": 1, "charge_enable": 1}
        | {"protect_high_voltage": 1, "protect_charge_current": 1, "warn_low_temperature": 1, "warn_internal": 1}
    )


def test_soc_is_0_or_100_only_at_a_real_limit_and_unsent_while_unknown(frames):
    found = frames([row(display) for display in (-1, 0, 1, 49, 9951, 9999, 10_000)])
    assert [each.get(0x355, [None])[0] for each in found] == [None, 0, 1, 1, 99, 99, 100]


def test_readings_that_do_not_fit_are_unsent_and_limits_do_not_wrap(frames):
    extreme = (2**31 - 1, 2**31 - 1, -(2**31), 2**31 - 1)
    for each in frames(
        [row(readings=(MISSING, 0, 0), limits=extreme), row(readings=(400 * 10**6, 0, 0), limits=extreme)]
    ):
        assert 0x356 not in each
        assert each[0x351].hex() == "ff7fff7f0000ff7f"
