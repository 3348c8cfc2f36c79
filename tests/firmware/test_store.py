"""The flash journal, on the simulated flash of store_harness.c."""

import struct
import subprocess
import zlib
from pathlib import Path

import pytest

from support.packs import build_program

VERSION, RANGE, EMPTY = -2, -5, -16
every_flash = pytest.mark.parametrize(
    "flash",
    [{"unit": unit, "erased": erased} for unit in (1, 4, 8, 32) for erased in (0xFF, 0x00)]
    + [{"unit": 1, "erased": 0xFF, "trust": True}, {"unit": 16, "erased": 0x00, "trust": True}],
    ids=lambda flash: "-".join(map(str, flash.values())),
)


@pytest.fixture(scope="module")
def harness(gauge, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    program = build_program(gauge, Path(__file__).with_name("store_harness.c"), folder, "-O2")

    def run(scenario, number=0, *, unit=8, erased=0xFF, trust=False, pages=b""):
        command = [program, scenario, *map(str, (unit, erased, int(trust), number))]
        return subprocess.run(command, input=pages, capture_output=True, timeout=300, cwd=folder)

    return run


def assert_passes(result):
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode().split()


def with_crc(data):
    return data + struct.pack("<I", zlib.crc32(data))


def slot(sequence, charge, more=b"", version=1):
    """As docs/storage.md and docs/formats.md describe it, for a charge from 0 to 63."""
    body = bytes([2, 2 * charge]) + more
    record = with_crc(struct.pack("<BH", 1, len(body)) + body)
    return with_crc((struct.pack("<BI", version, sequence) + record).ljust(124, b"\xff"))


def pages(first=b"", second=b""):
    return first.ljust(2048, b"\xff") + second.ljust(2048, b"\xff")


@every_flash
def test_a_cut_at_any_byte_loses_at_most_that_save_and_programs_no_unit_twice(harness, flash):
    (cuts,) = assert_passes(harness("cuts", **flash))
    assert int(cuts) > 13 * 12 * 40  # Saves, kinds of cut, and the bytes of the smallest slot.


@every_flash
def test_an_unreadable_slot_loses_only_itself_and_never_outranks_a_later_save(harness, flash):
    assert_passes(harness("unreadable", **flash))


@every_flash
def test_a_save_after_failed_reads_is_the_newest(harness, flash):
    assert_passes(harness("outage", **flash))


@every_flash
def test_writes_that_do_not_stick_are_reported_and_keep_the_last_good_record(harness, flash):
    assert_passes(harness("dropped_writes", **flash))


def test_the_simulated_flash_detects_double_programming(harness):
    assert b"programmed twice" in harness("program_twice").stderr


def test_each_bad_setting_has_its_own_error(harness):
    assert_passes(harness("bad_config"))


def test_saves_are_15_minutes_apart_across_a_wrap_a_step_back_and_a_failure(harness):
    assert_passes(harness("interval"))


@pytest.mark.parametrize(("slot_bytes", "erases"), [(64, 548), (128, 1095), (256, 2190)])
def test_a_year_keeps_to_the_documented_budget(harness, slot_bytes, erases):
    saves, *by_page = map(int, assert_passes(harness("year", slot_bytes)))
    assert (saves, max(by_page)) == (365 * 24 * 4, erases)


@pytest.mark.parametrize(("trust", "erases"), [(False, 64), (True, 4)])
def test_a_reset_costs_an_erase_unless_blank_slots_are_trusted(harness, trust, erases):
    assert assert_passes(harness("resets", 64, trust=trust)) == [str(erases)]


@pytest.mark.parametrize(
    ("image", "error", "charge"),
    [
        pytest.param(pages(), EMPTY, 0, id="blank"),
        pytest.param(bytes(range(256)) * 16, EMPTY, 0, id="other data"),
        pytest.param(pages(slot(16, 5)), 0, 5, id="from a smaller gauge"),
        pytest.param(pages(slot(16, 5, more=bytes([126, 2]) * 50)), 0, 5, id="from a larger gauge"),
        pytest.param(pages(slot(16, 5) + slot(17, 6)[:-1] + b"?"), 0, 5, id="newest damaged"),
        pytest.param(pages(slot(2**32 - 16, 5), slot(0, 6)), 0, 6, id="sequence wrapped"),
        pytest.param(pages(slot(16, 5) + slot(17, 6, version=2)), VERSION, 0, id="later format"),
        pytest.param(pages(slot(16, 5, more=b"\x04" + b"\xfe" * 8 + b"\x01")), RANGE, 0, id="out of range"),
    ],
)
def test_pages_written_elsewhere_are_restored_or_refused_and_then_saved_over(harness, image, error, charge):
    assert assert_passes(harness("image", 9, pages=image))[:2] == [str(error), str(charge)]


def test_a_slot_is_written_as_documented(harness):
    written = assert_passes(harness("image", 9, pages=pages(slot(16, 5))))[2]
    assert bytes.fromhex(written) == slot(32, 9, more=bytes([4, 0]))
