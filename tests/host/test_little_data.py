"""Training from a table, from one slow test, and from the logs of packs."""

from dataclasses import replace

import numpy as np
import pytest
import xlsxwriter

import cellwright
from cellwright.readers.ocv_tables import read_ocv_table
from cellwright.readers.topologies import as_cells
from cellwright.report import plain_text
from cellwright_models.cell.priors import sparse_prior
from cellwright_models.estimators.soc.parameters import Flag
from cellwright_models.estimators.soc.survey import Settings, survey
from cellwright_models.gauge.estimator import Training
from cellwright_models.gauge.storage import save_gauge
from cellwright_models.logs.cycles import complete_records
from cellwright_models.logs.log import Log
from cellwright_models.logs.truth import on_rated_capacity
from cellwright_models.settings import Cell
from support.circuit_cell import CAPACITY_AH, NMC_V, SOCS, as_samples, drive, simulate
from support.packs import SETTINGS, pack_log
from support.program import assert_refused, run_program

TABLE = list(zip(SOCS, NMC_V, strict=True))


def test_a_table_alone_gives_a_gauge_that_says_it_was_never_validated(table_gauge):
    log, soc = drive(30, 0.7, 0.1)
    outputs = table_gauge.run(as_samples(log))
    error = np.abs(outputs["soc_centipercent"][:, 0] - 10_000 * soc)
    assert (error <= outputs["soc_bound_centipercent"][:, 0]).all()
    assert error[300:].max() < 500
    assert (outputs["soc_flags"] & Flag.UNVALIDATED).all()
    assert "never validated on a real cell" in "\n".join(plain_text.training(table_gauge, None).lines)


def test_the_bound_is_wider_and_holds_in_a_cold_that_the_logs_lacked(soc_gauge):
    log, soc = drive(31, 0.7, 0.4)
    rested_v = np.interp(soc, SOCS, NMC_V)
    cold = replace(log, voltage_v=rested_v + 4 * (log.voltage_v - rested_v), temperature_degc=log.temperature_degc - 35)
    warm, chilled = (soc_gauge.run(as_samples(each)) for each in (log, cold))
    assert (chilled["soc_flags"] & Flag.UNVALIDATED).all() > (warm["soc_flags"] & Flag.UNVALIDATED).any()
    assert np.median(chilled["soc_bound_centipercent"]) > 1.5 * np.median(warm["soc_bound_centipercent"])
    assert (
        np.mean(np.abs(chilled["soc_centipercent"][:, 0] - 10_000 * soc) <= chilled["soc_bound_centipercent"][:, 0])
        > 0.95
    )
    assert "never validated below 21 or above 29 degC" in "\n".join(plain_text.training(soc_gauge, None).lines)


def test_a_slow_test_gives_the_curve_and_a_fast_one_the_resistance():
    slow_a = np.repeat([0, -0.1, 0.1], [5, 1200, 1200])
    slow, fast = simulate(slow_a, 1, 60)[0], simulate(np.repeat([0.0, -2], [30, 1750]), 1)[0]
    slow = replace(slow, voltage_v=slow.voltage_v + 0.02 * np.sign(slow_a) * (np.arange(len(slow_a)) > 60))
    fast = replace(fast, voltage_v=fast.voltage_v - 0.02 * (fast.current_a < 0))
    found = survey(Settings(), Training([slow, fast], Cell(capacity_ah=CAPACITY_AH), 0))
    prior, words = sparse_prior([slow, fast], found.fitted, Cell(), found.ratings, np.random.default_rng(0))
    assert not found.held_out
    assert "from a slow charge and discharge; the resistance is measured" in words
    assert np.interp(SOCS[2:-1], prior.ecm.socs, prior.ecm.ocv_v) == pytest.approx(NMC_V[2:-1], abs=0.003)
    assert (prior.ecm.hysteresis_v[0], prior.ecm.resistances[:, 0].sum()) == pytest.approx((0.02, 0.1), rel=0.2)


@pytest.mark.parametrize("has_count", [True, False])
def test_a_pulse_test_that_leaves_out_its_discharges_is_not_mislabelled(has_count):
    whole, soc = simulate(np.tile(np.repeat([0.0, -2, 0, -2, 0], [40, 5, 100, 360, 100]), 5), 1.0)
    kept = (np.arange(len(soc)) % 605 < 145) & (soc > 0)
    extra = {"net_capacity": whole.charge_ah[kept] + 0.5} if has_count else {}
    log = Log(
        "pulses",
        whole.time_s[kept],
        whole.voltage_v[kept],
        whole.current_a[kept],
        whole.temperature_degc[kept],
        extra=extra,
    )
    labelled = on_rated_capacity(log, CAPACITY_AH, 4.2, 1 / 12).soc
    assert np.nanmax(np.abs(labelled - soc[kept])) < 0.004
    assert np.isfinite(labelled).all() == has_count
    assert not complete_records(log, Cell(empty_voltage_v=3.6))


def test_a_discharge_keeps_its_labels_when_the_charge_after_it_is_miscounted():
    log, soc = simulate(np.repeat([0, -0.1, 0.1, 0], [5, 1100, 1100, 5]), 1, 60)
    labelled = on_rated_capacity(
        replace(log, current_a=log.current_a * np.where(log.current_a > 0, 0.85, 1)), CAPACITY_AH, 4.2, 1 / 12
    ).soc
    assert labelled[20:1100] == pytest.approx(soc[20:1100], abs=0.02)
    assert np.isnan(labelled[1200:2000]).all()


@pytest.mark.parametrize(
    "text",
    [
        "soc,ocv\n" + "".join(f"{soc},{v}\n" for soc, v in TABLE),
        "\ufeffCell X\r\nOCV (mV);SOC (%)\r\n"
        + "".join(f"{1000 * v:.0f};{100 * soc:g} %\r\n" for soc, v in TABLE[::-1])
        + ";\r\n",
        "".join(f"{100 * soc:g}\t{v}\n".replace(".", ",") for soc, v in TABLE),
        "soc,ocv,note\n" + "".join(f"{soc},{v},rested\n" for soc, v in TABLE),
        "DoD (%),U (V)\n" + "".join(f"{100 - 100 * soc:g},{v}\n" for soc, v in TABLE),
    ],
)
def test_a_table_is_read_however_it_was_saved(tmp_path, text):
    (tmp_path / "ocv.csv").write_bytes(text.encode())
    np.testing.assert_allclose(read_ocv_table(tmp_path / "ocv.csv"), TABLE)


@pytest.mark.parametrize("row", [0, 3, -1])
def test_a_table_with_a_bad_number_is_refused(tmp_path, row):
    lines = [f"{soc},{'n/a' if soc == TABLE[row][0] else v}\n" for soc, v in TABLE]
    (tmp_path / "ocv.csv").write_text("soc,ocv\n" + "".join(lines))
    with pytest.raises(cellwright.InputError, match="two numbers"):
        read_ocv_table(tmp_path / "ocv.csv")


def test_a_table_is_read_from_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "ocv.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([("SOC", "OCV"), *TABLE], 2):
            sheet.write_row(row, 1, cells)
    np.testing.assert_allclose(read_ocv_table(tmp_path / "ocv.xlsx"), TABLE)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([(1 - soc, v) for soc, v in TABLE], "must rise"),
        (TABLE[2:], "from an SOC of 0"),
        ([(soc, 13 * v) for soc, v in TABLE], "one cell's"),
        ([*TABLE[:4], (0.4, "n/a"), *TABLE[4:]], "two numbers"),
        ([(soc, v, v) for soc, v in TABLE], "two numbers"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, rows, words):
    (tmp_path / "ocv.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    with pytest.raises(cellwright.InputError, match=f"ocv.csv.*{words}"):
        cellwright.train(ocv=tmp_path / "ocv.csv", capacity_ah=2)


def test_nothing_to_train_on_is_refused(tmp_path):
    assert_refused(run_program("train", "-o", tmp_path / "gauge"), "--ocv")
    with pytest.raises(cellwright.InputError, match="--capacity-ah"):
        cellwright.train(ocv=TABLE)


def test_a_packs_log_is_labelled_as_its_cell_beside_a_cells():
    cell, soc = drive(0)
    logs = [replace(cell, name="cell.csv"), replace(pack_log(drive(1)[0].current_a, 1)[0], name="pack [1].csv")]
    with pytest.raises(cellwright.InputError, match=r"pack \[1\].csv.*--topology"):
        cellwright.train(logs, capacity_ah=CAPACITY_AH)
    found = survey(Settings(), Training(as_cells(logs, ["logs/pack*=10S3P"]), Cell(capacity_ah=CAPACITY_AH), 0))
    assert [run.soc[-1] for run in found.fitted + found.held_out] == pytest.approx([soc[-1]] * 2, abs=0.005)


@pytest.mark.parametrize(
    ("topology", "words"), [("13x4", "as 13s4p"), ("other=10s", "no log has"), ("4s3p", "not 4 cells")]
)
def test_a_topology_that_cannot_be_right_is_refused(topology, words):
    with pytest.raises(cellwright.InputError, match=words):
        as_cells([pack_log(np.zeros(9), 0.5)[0]], [topology])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cutoff_voltage_v": 4.3}, "cutoff_voltage_v of 4.3 V"),
        ({"charge_voltage_v": 3.65}, "same chemistry"),
        ({"charge_voltage_v": 42}, "charge_voltage_v"),
        ({"tail_current_a": 50}, "tail_current_a"),
        ({"parallel": 900}, "capacity"),
        ({"cells": 13}, "cells"),
    ],
)
def test_settings_that_contradict_the_cell_are_refused(table_gauge, change, words):
    with pytest.raises(cellwright.InputError, match=words):
        cellwright.configure(table_gauge, SETTINGS | change)


def test_configure_writes_a_gauge_that_opens_again(table_gauge, pack_gauge, tmp_path):
    save_gauge(table_gauge, tmp_path / "cell")
    (tmp_path / "pack.toml").write_text("".join(f"{key} = {value}\n" for key, value in SETTINGS.items()))
    assert (
        "10S3P, 6 Ah"
        in run_program("configure", tmp_path / "cell", tmp_path / "pack.toml", "-o", tmp_path / "pack").stdout
    )
    assert cellwright.load_gauge(tmp_path / "pack").hash == pack_gauge.hash
    assert_refused(
        run_program("configure", tmp_path / "cell", tmp_path / "none.toml", "-o", tmp_path / "pack"), "none.toml"
    )
