"""The firmware's event log, against its Python writer and through the host's reader."""

import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cellwright
from cellwright_models.estimators.sampler import CHANNELS
from cellwright_models.estimators.sampler.event_log import SIGNATURE, write_event_log
from support.cells import hostile_samples, samples
from support.circuit_cell import as_samples, drive
from support.packs import build_program


@pytest.fixture(scope="module")
def firmware(gauge, tmp_path_factory):
    program = build_program(
        gauge, Path(__file__).with_name("event_log_harness.c"), tmp_path_factory.mktemp("event_log")
    )

    def run(fed, block_bytes=512):
        rows = np.column_stack([fed.time_ms, *(fed.readings[each.name] for each in CHANNELS), fed.sleep_s])
        return subprocess.run([program, str(block_bytes)], input=rows.astype("<u4").tobytes(), capture_output=True)

    return run


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def as_log(content):
        file = tmp_path_factory.getbasetemp() / "field.cwe"
        file.write_bytes(content)
        return cellwright.read_log(file)

    return as_log


@pytest.fixture(scope="module")
def driven(firmware):
    """The blocks of a drive, and its log."""
    log = drive(0, stop=0.5)[0]
    return [SIGNATURE + each for each in firmware(as_samples(log)).stdout.split(SIGNATURE)[1:]], log


def written(gauge, fed, block_bytes=512):
    return write_event_log(gauge.models["sampler"].parameters, fed, gauge.run(fed), block_bytes)


@pytest.mark.parametrize(("seed", "block_bytes"), [(0, 128), (1, 512), (2, 65_535)])
def test_the_firmware_writes_the_references_bytes_and_the_charge_comes_back_exact(
    firmware, gauge, read, seed, block_bytes
):
    fed = hostile_samples(seed)
    result = firmware(fed, block_bytes)
    assert (result.returncode, result.stdout) == (0, written(gauge, fed, block_bytes))
    assert round(1e6 * read(result.stdout).charge_ah[-1]) == gauge.run(fed)["charge_uAh"][-1, 0]


def test_a_block_that_is_too_small_is_refused_and_left_alone(firmware):
    result = firmware(hostile_samples(0, 50), 20)
    assert (result.returncode, result.stdout) == (3, b"")


def test_a_block_of_format_1_has_the_documented_bytes(firmware):
    opening = "00 00 904e  a09c01 ffffffff0f  a08d06 ffffffff0f  e807 ffffffff0f"
    content = firmware(samples([0, 1000], [3_700_000, 3_710_000], 900_000)).stdout
    assert content.startswith(bytes.fromhex(f"ce11e7 01 {len(content) - 10:02x}00 {opening} 1e 00 00"))
    assert content[:-4].endswith(bytes.fromhex("02 d00f f403 04"))
    assert content[-4:] == zlib.crc32(content[:-4]).to_bytes(4, "little")


@given(
    st.lists(
        st.tuples(
            st.sampled_from([10, 1000, 90_000, 130_000, 10**7]),
            st.integers(-30_000, 30_000),
            st.integers(-(10**6), 10**6),
        ),
        min_size=1,
        max_size=60,
    )
)
def test_the_voltage_keeps_its_bound_and_the_charge_is_exact_at_every_event(gauge, read, rows):
    interval_ms, change_uV, current_uA = np.array(rows).T
    fed = samples(np.cumsum(interval_ms), 3_700_000 + np.cumsum(change_uV), current_uA)
    estimates, log = gauge.run(fed), read(written(gauge, fed, 128))
    at = np.searchsorted(log.time_s, (fed.time_ms - fed.time_ms[0]) / 1000, "right") - 1
    assert "within 15 mV" in log.repairs[0]
    assert np.abs(1e6 * log.voltage_v[at] - fed.readings["voltage_uV"]).max() < 15_000
    eventful = estimates["event_kind"].any(axis=1)
    np.testing.assert_equal(np.rint(1e6 * log.charge_ah[at])[eventful], estimates["charge_uAh"][eventful, 0])


def test_erased_flash_and_a_repeated_block_change_nothing(driven, read):
    blocks = driven[0]
    untidy = read(b"\xff" * 9 + b"\xff\xff".join([blocks[0], *blocks]) + b"\xff" * 99)
    assert untidy.digest() == read(b"".join(blocks)).digest()


@pytest.mark.parametrize(
    "harm", [lambda block: b"", lambda block: block[:-7], lambda block: block[:30] + b"?" + block[31:]]
)
def test_a_lost_block_loses_its_readings_but_no_charge(driven, read, harm):
    (first, second, *rest), original = driven
    log = read(b"".join([first, harm(second), *rest]))
    assert "1 stretches lack their blocks" in "\n".join(log.repairs)
    assert np.isnan(log.voltage_v).any()
    assert log.charge_ah[-1] == pytest.approx(original.charge_ah[-1], abs=1e-6)


def test_a_log_that_goes_on_after_a_reset_is_one_log(driven, read):
    blocks, original = driven
    log = read(b"".join(2 * blocks))
    assert (len(log.gaps), log.charge_ah[-1]) == (1, pytest.approx(2 * original.charge_ah[-1], abs=2e-6))


@given(st.binary(max_size=60))
def test_any_body_is_read_or_refused(driven, read, tail):
    body = driven[0][0][6:34] + tail
    content = SIGNATURE + bytes([1, len(body), 0]) + body
    try:
        log = read(content + zlib.crc32(content).to_bytes(4, "little"))
    except cellwright.InputError:
        return
    assert (np.diff(log.time_s) >= 0).all()


def test_a_newer_format_and_an_empty_file_are_refused(read):
    newer = SIGNATURE + bytes([2, 0, 0])
    with pytest.raises(cellwright.InputError, match=r"field\.cwe.*format 2"):
        read(newer + zlib.crc32(newer).to_bytes(4, "little"))
    with pytest.raises(cellwright.InputError, match="no whole block"):
        read(b"\xff" * 100)


def test_run_writes_an_event_log_that_gives_the_capacity_and_is_never_overwritten(capacity_gauge, lives, tmp_path):
    direct = cellwright.run(capacity_gauge, lives[0], tmp_path / "life.cwe")
    again = cellwright.run(capacity_gauge, tmp_path / "life.cwe")
    assert again.columns["Capacity / Ah"][-1] == pytest.approx(direct.columns["Capacity / Ah"][-1], rel=0.02)
    with pytest.raises(cellwright.InputError, match="would be lost"):
        cellwright.run(capacity_gauge, lives[0], tmp_path / "life.cwe")
