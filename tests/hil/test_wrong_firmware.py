"""The bench can fail, and says what differs."""

import json
from dataclasses import replace

import pytest

import cellwright
from cellwright.datasets import SIMULATED_LOG
from cellwright_codegen import runtime
from cellwright_codegen.network import compile_graph
from cellwright_codegen.placement import place_files
from cellwright_hil.boards import find_board
from cellwright_hil.project import build, project_files
from scripts.replays.pinned import stored_gauge
from support.circuit_cell import drive
from support.needs import need_board
from support.program import run_program


@pytest.fixture(params=["host", "stm32f405"])
def replay(request, gauge_folder):
    need_board(request.param)

    def run(files, *options):
        image = build(files, find_board(request.param))
        result = run_program(
            "replay", gauge_folder, SIMULATED_LOG, "--board", request.param, "--firmware", image, *options
        )
        assert result.returncode == 1, result.stdout + result.stderr
        return result

    return run


def edited(files, name, old, new):
    assert files[name].count(old) == 1
    return files | {name: files[name].replace(old, new)}


def test_one_weight_changed_by_one_count_fails_on_soc_alone(replay, gauge):
    network = gauge.models["ffbpn"].networks["ffbpn"]
    first, *rest = network.operators
    source, weights, bias = first.inputs
    values = weights.values.copy()
    values[0, 0] += 1 if values[0, 0] < 127 else -1
    changed = replace(network, operators=(replace(first, inputs=(source, replace(weights, data=values), bias)), *rest))
    files = project_files(gauge) | place_files(compile_graph(changed, "my_cell_ffbpn"), public_headers=())
    verdict = json.loads(replay(files, "--json").stdout)
    assert verdict["passed"] is False
    assert verdict["first_difference"]["output"] == "SOC / %"
    assert [label for label, distance in verdict["deviation"].items() if distance] == ["SOC / %"]


def test_a_wrong_sampler_level_fails_on_that_channels_events(replay, gauge):
    printed = replay(edited(project_files(gauge), "src/my_cell.c", ".step = 10000,", ".step = 11000,")).stdout
    assert printed.startswith("FAILED")
    assert "Voltage Event / 1 differs from the reference" in printed
    assert "Current Event" not in printed


def test_another_gauge_fails_on_its_hash(replay, gauge, int8_gauge):
    (line,) = replay(project_files(int8_gauge)).stderr.splitlines()
    assert f"the firmware has {int8_gauge.hash}, and the reference is {gauge.hash}" in line


def test_another_protocol_fails_on_its_version(replay, gauge):
    files = edited(
        project_files(gauge), "src/internal/cw_protocol_config.h", "CW_PROTOCOL_VERSION 1", "CW_PROTOCOL_VERSION 9"
    )
    assert "speaks protocol 9" in replay(files).stderr


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("cw_soc.c", "(int16_t)centipercent(share);", "(int16_t)(centipercent(share) / 2);", "first on sample 1,"),
        ("cw_soc.c", "RESTORED_DOUBT 100", "RESTORED_DOUBT 900", "SOC Bound / % differs from the reference"),
        ("cw_state.c", "field)));", "field) >> (saved->tag == 7)));", "offset_variance is"),
    ],
    ids=["halved SOC", "wrong only after a restore", "wrong only in what is saved"],
)
def test_a_replay_with_resets_on_the_host_fails_when_the_runtime_is_wrong(monkeypatch, file, old, new, words):
    """Every build gets the wrong file, so a replay that compared the C with itself would pass."""
    need_board("host")
    wrong = edited(runtime.read_sources(), file, old, new)
    monkeypatch.setattr(runtime, "read_sources", lambda: wrong)
    verdict = cellwright.replay(stored_gauge("soc"), drive(5, stop=0.6)[0], resets=2)
    assert not verdict.passed
    assert words in " ".join(verdict.failures)
