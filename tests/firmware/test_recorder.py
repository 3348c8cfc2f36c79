"""What an application does around the gauge: settings at init, a restore after time off, and the flight recorder."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import cellwright
from cellwright.readers.dumps import INPUTS
from cellwright.report import plain_text
from cellwright_models.estimators.pack.parameters import Flag
from cellwright_models.gauge.registry import lay_out
from cellwright_models.gauge.storage import save_gauge
from support.circuit_cell import drive
from support.needs import need_board
from support.packs import SETTINGS, build_program, hostile_pack_samples, pack_log
from support.program import assert_refused, run_program

SAMPLE, CONFIGURE, SLEEP, SET, REBOOT = range(5)
RESULT, SOC, DISPLAY, FLAGS = range(4)
RANGE, UNKNOWN = -5, -1


@pytest.fixture(scope="module")
def application(pack_gauge, tmp_path_factory):
    """Gives the outputs after each command, and the dump's file."""
    folder = tmp_path_factory.mktemp("application")
    program = build_program(pack_gauge, Path(__file__).with_name("pack_harness.c"), folder)

    def run(commands, size=8192, status=0):
        words = np.array([[*each, *[0] * (14 - len(each))] for each in commands]).astype("<i4")
        result = subprocess.run([program, str(size), folder / "field.cwd"], input=words.tobytes(), capture_output=True)
        assert result.returncode == status, result.stderr.decode()
        return np.frombuffer(result.stdout, "<i4").reshape(-1, 4), folder / "field.cwd"

    return run


def feeding(gauge, fed):
    fed = fed if hasattr(fed, "readings") else gauge.samples(fed)
    rows = np.column_stack([fed.time_ms, *(fed.readings[each.name] for each in gauge.layout.inputs)]).tolist()
    return [
        command
        for row, sleep_s in zip(rows, fed.sleep_s, strict=True)
        for command in [[SLEEP, sleep_s]] * bool(sleep_s) + [[SAMPLE, *row]]
    ]


def configuring(gauge, **changes):
    return [CONFIGURE, *(gauge.models["pack"].parameters.settings.model_dump() | changes).values()]


@pytest.fixture(scope="module")
def story(pack_gauge):
    """A drive, a wrong SOC that the voltage throws out, and a reboot onto a full pack."""
    driving = feeding(pack_gauge, pack_log(drive(2, 0.5, 0.4)[0].current_a, 0.5)[0])
    return [
        *driving[:100],
        [SET, 3, 9900],
        *driving[100:],
        [REBOOT, 7200],
        *feeding(pack_gauge, pack_log(np.zeros(20), 1)[0]),
    ]


def test_settings_given_at_init_act_as_those_that_were_built_in(application, table_gauge):
    other = cellwright.configure(
        table_gauge, SETTINGS | {"series": 13, "parallel": 4, "charge_voltage_v": 4.1, "reserve": 0.05}
    )
    log = pack_log(drive(3, 0.6, 0.3)[0].current_a, 0.6, series=13)[0]
    outputs, expected = application([configuring(other), *feeding(other, log)])[0], other.run(other.samples(log))
    np.testing.assert_equal(
        outputs[1:, [SOC, DISPLAY]], np.hstack([expected["soc_centipercent"], expected["display_centipercent"]])
    )
    assert outputs[-1, SOC] > 0


@pytest.mark.parametrize(
    "change",
    [
        {"series": 0},
        {"parallel": 0},
        {"parallel": 999},
        {"cutoff_uV": 4_300_000},
        {"charge_uV": 3_650_000},
        {"charge_uV": 42_000_000},
        {"tail_uA": 0},
        {"drain_uA": -1},
        {"current_gain_ppm": 10**6},
    ],
    ids=str,
)
def test_impossible_settings_give_an_error_and_no_soc_until_they_are_mended(application, pack_gauge, change):
    resting = feeding(pack_gauge, pack_log(np.zeros(10), 0.5)[0])
    outputs = application(
        [*resting[:3], configuring(pack_gauge, **change), *resting[3:6], configuring(pack_gauge), *resting[6:]]
    )[0]
    assert (outputs[3, RESULT], outputs[6, SOC], outputs[6, FLAGS]) == (RANGE, -1, Flag.BAD_SETTINGS)
    assert outputs[-1, SOC] == pytest.approx(5000, abs=500)


@pytest.mark.parametrize("off_s", [90 * 86_400, UNKNOWN])
def test_a_restore_after_a_long_time_off_lets_the_voltage_find_what_was_lost(application, pack_gauge, off_s):
    before, after = (feeding(pack_gauge, pack_log(np.zeros(31), each)[0]) for each in (1, 0.92))
    assert application([*before, [REBOOT, off_s], *after])[0][-1, SOC] == pytest.approx(9200, abs=300)


def test_the_monitors_count_survives_a_reboot(application, pack_gauge):
    before, after = (feeding(pack_gauge, pack_log(np.zeros(31), each)[0]) for each in (0.6, 0.56))
    counted = [
        [[*each[:7], count_uAh, 2] for each in part] for part, count_uAh in ((before, 500_000), (after, 260_000))
    ]
    soc = application([*counted[0], [REBOOT, 600], *counted[1]])[0][:, SOC]
    assert soc[32] - soc[30] == pytest.approx(-400, abs=30)


@pytest.mark.parametrize("board", ["host", "stm32f405"])
def test_a_dump_is_repeated_bit_for_bit_through_sets_and_reboots(application, pack_gauge, story, board):
    need_board(board)
    outputs, dump = application(story, 30_000)
    verdict = cellwright.replay(pack_gauge, dump, board=board, state=True)
    assert verdict.passed, verdict.failures
    np.testing.assert_equal(
        verdict.estimates["soc_centipercent"][:, 0], outputs[[each[0] == SAMPLE for each in story], SOC]
    )


def test_a_dump_read_as_a_log_gives_back_every_reading(application, pack_gauge):
    fed = pack_gauge.samples(pack_log(drive(2, 0.5, 0.4)[0].current_a, 0.5, low_by=0.05)[0]).rows(slice(100))
    log = cellwright.read_log(application(feeding(pack_gauge, fed), 30_000)[1])
    np.testing.assert_equal(pack_gauge.samples(log).readings, fed.readings)


@pytest.mark.parametrize(
    "others", [(), ("sampler",), ("life",), ("sampler", "life", "pack"), ("spread",), ("pack", "spread")]
)
def test_every_gauge_with_a_recorder_has_the_order_that_the_reader_takes(others):
    layout = lay_out(["soc", *others])
    assert layout.recorded_inputs == INPUTS[: 7 if "pack" in others else 3]
    assert layout.inputs[: len(layout.recorded_inputs)] == layout.recorded_inputs


def test_a_ring_that_has_gone_round_holds_the_latest_samples(application, pack_gauge):
    outputs, dump = application(feeding(pack_gauge, hostile_pack_samples(1)), 5000)
    verdict = cellwright.replay(pack_gauge, dump, state=True)
    assert verdict.passed, verdict.failures
    assert 60 < verdict.samples < 400
    assert verdict.estimates["display_centipercent"][-1, 0] == outputs[-1, DISPLAY]


def test_inspect_gives_the_reason_for_each_correction(application, story):
    (found,) = cellwright.inspect(application(story, 30_000)[1])
    reasons = [each["reason"] for each in found.corrections if each["reason"] != "the voltage corrected the count"]
    assert reasons == ["it was set or restored", "the voltage ruled out the count", "a full charge"]
    assert "to 100.0 %: a full charge" in "\n".join(plain_text.inspection([found]).lines)


def test_a_replay_that_differs_from_the_dump_fails(application, pack_gauge, story):
    log = cellwright.read_log(application(story, 30_000)[1])
    log.dump.records[50, 3] += 1
    assert "differs from the dump" in cellwright.replay(pack_gauge, log, state=True).failures[0]


def test_a_damaged_half_costs_only_that_half(application, story, tmp_path):
    dump = application(story, 5000)[1]
    content, whole = bytearray(dump.read_bytes()), len(cellwright.read_log(dump))
    content[100] ^= 1
    (tmp_path / "damaged.cwd").write_bytes(content)
    log = cellwright.read_log(tmp_path / "damaged.cwd")
    assert len(log) < whole
    assert "a damaged half was passed over" in log.repairs
    (tmp_path / "damaged.cwd").write_bytes(content[:500])
    with pytest.raises(cellwright.InputError, match="no whole half"):
        cellwright.read_log(tmp_path / "damaged.cwd")


def test_a_buffer_that_is_too_small_is_refused_and_the_gauge_goes_on(application, story):
    assert application(story, 100, status=3)[0][-1, SOC] == 10_000


def test_the_command_names_the_gauge_that_a_dump_needs(application, pack_gauge, table_gauge, story, tmp_path):
    dump = application(story)[1]
    save_gauge(pack_gauge, tmp_path / "pack")
    save_gauge(table_gauge, tmp_path / "cell")
    assert (
        json.loads(run_program("replay", tmp_path / "pack", dump, "--state", "--json").stdout)["against"] == "the dump"
    )
    assert_refused(run_program("replay", tmp_path / "cell", dump, "--state"), pack_gauge.hash)
