"""Reports, opened in headless Chromium."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

import cellwright
from cellwright.report.plotly_json import STRETCHES, extremes
from support.circuit_cell import drive
from support.needs import need_tools
from support.spreads import daily, series

HOSTILE = '</script></pre><img src=x onerror="document.title=1"><b>{{ 7*7 }}'


@contextmanager
def opened(path):
    """It must have drawn every plot, with no error and no request for anything else."""
    need_tools("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, troubles = browser.new_page(viewport={"width": 1200, "height": 3000}), []
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: troubles.append(message.text) if message.type == "error" else None)
        page.on("request", lambda request: troubles.append(request.url) if request.url != path.as_uri() else None)
        page.goto(path.as_uri())
        page.wait_for_function(
            "() => [...document.querySelectorAll('.plot')].every(each => each.querySelector('.trace'))"
        )
        yield page
        assert not troubles
        browser.close()


def test_a_replays_page_has_its_verdict_first_and_plots_that_zoom(gauge, simulated_log, tmp_path):
    log = replace(simulated_log, name=HOSTILE)
    verdict = cellwright.replay(gauge, log, max_rmse=0.001, report=tmp_path / "replay.html")
    with opened(tmp_path / "replay.html") as page:
        text = page.inner_text("body")
        assert text.startswith(f"FAILED: {len(log):,} samples of {HOSTILE}")
        assert not page.query_selector_all("img, b")
        assert all(each in text for each in (gauge.hash, verdict.firmware_sha256, log.digest(), "cortex-m4", "events"))

        plot = page.query_selector(".plot")
        before, box = plot.evaluate("plot => plot.layout.xaxis.range"), plot.bounding_box()
        page.mouse.move(box["x"] + 150, box["y"] + 100)
        page.mouse.down()
        page.mouse.move(box["x"] + 250, box["y"] + 200, steps=4)
        page.mouse.up()
        page.wait_for_function(
            "span => { const [a, b] = document.querySelector('.plot').layout.xaxis.range; return b - a < span / 2; }",
            arg=before[1] - before[0],
        )


def test_train_evaluate_and_reproduce_write_pages_that_open(tmp_path):
    cellwright.train(series(daily(200)), recipe="spread", report=tmp_path / "train.html")
    cellwright.evaluate("panasonic", drive(0)[0], report=tmp_path / "evaluate.html")
    cellwright.reproduce("spread", replace(series(daily(60)), name=HOSTILE), report=tmp_path / "reproduce.html")
    for name, wanted in {
        "train": "90 % interval",
        "evaluate": "SOC error by temperature",
        "reproduce": HOSTILE,
    }.items():
        with opened(tmp_path / f"{name}.html") as page:
            assert wanted in page.inner_text("body")
            assert not page.query_selector_all("img, b")


def test_a_page_replaces_only_a_page_and_is_refused_before_the_work(gauge, simulated_log, tmp_path):
    (path := tmp_path / "mine.html").write_text("<!DOCTYPE html>mine")
    with pytest.raises(cellwright.InputError, match="would be lost"):
        cellwright.train(simulated_log, tmp_path / "gauge", recipe="ffbpn", report=path)
    with pytest.raises(cellwright.InputError, match="beside it"):
        cellwright.train(simulated_log, tmp_path / "gauge", report=tmp_path / "gauge" / "page.html")
    with pytest.raises(cellwright.InputError, match="no such file"):
        cellwright.replay(gauge, tmp_path / "absent.csv", report=tmp_path / "page.html")
    assert [each.name for each in tmp_path.iterdir()] == ["mine.html"]


@given(st.integers(1, 30_000), st.integers(0, 99))
def test_thinning_a_line_keeps_its_spikes(length, seed):
    values = np.random.default_rng(seed).normal(size=length)
    values[1::3] = np.nan
    rows = extremes(values)
    assert {np.nanargmin(values), np.nanargmax(values)} <= set(rows)
    assert len(rows) <= 2 * STRETCHES
    assert rows[-1] < length
