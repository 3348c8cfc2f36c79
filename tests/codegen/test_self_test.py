"""The self-test and the example sketch give each gauge inputs that suit it."""

import re
import subprocess

import numpy as np
import pytest

import cellwright
from cellwright_codegen.self_test import LONGEST_ARRAY
from cellwright_models.exercising import exercise, new_script
from cellwright_models.playing import play
from cellwright_models.script import Set
from scripts.replays.pinned import LOG_OF, stored_gauge
from support.needs import need_tools

ARDUINO = """
#include <cstdio>
static struct {
    void begin(int) {}
    void println(const char *text) { std::puts(text); }
    void println(double value) { std::printf("%.1f\\n", value); }
} Serial;
static unsigned millis() { return 0; }
static void delay(int) {}
#include "examples/Gauge/Gauge.ino"
int main() { setup(); loop(); }
"""
HOME_BATTERY = {"series": 16, "parallel": 7, "charge_voltage_v": 4.1, "cutoff_voltage_v": 3.1}
BADLY_CALIBRATED = {"voltage_gain": 1.15, "voltage_offset_v": -4, "current_gain": 0.85, "added_resistance_ohm": 0.1}


def run_sketch(gauge, folder, change=lambda text: text):
    """Its two lines. `change` edits the gauge's own source."""
    need_tools("gcc", "g++")
    cellwright.generate(gauge, folder)
    source = folder / "src" / "my_cell.c"
    source.write_text(change(source.read_text()))
    (folder / "main.cpp").write_text(ARDUINO)
    subprocess.run(["gcc", "-Isrc", "main.cpp", *folder.glob("src/*.c"), "-o", "sketch"], cwd=folder, check=True)
    return subprocess.check_output(folder / "sketch", text=True).splitlines()


def unmoved_outputs(gauge):
    """Sets are left out, so that none can stand in for an estimator's own work."""
    steps = [step for step in exercise(gauge, new_script(gauge, LONGEST_ARRAY)) if not isinstance(step, Set)]
    estimates = play(gauge.reference(), steps).estimates
    return [each.name for each in gauge.layout.outputs if np.all(estimates[each.name] == each.after_init)]


@pytest.mark.parametrize("name", [*LOG_OF, "panasonic", "nasa"])
def test_the_script_moves_every_output_of_the_gauge(name):
    assert unmoved_outputs(stored_gauge(name) if name in LOG_OF else cellwright.load_gauge(name)) == []


@pytest.mark.parametrize("settings", [HOME_BATTERY, HOME_BATTERY | BADLY_CALIBRATED], ids=["plain", "calibrated"])
def test_the_script_follows_a_packs_settings(settings):
    assert unmoved_outputs(cellwright.configure("nasa", settings)) == []


@pytest.mark.parametrize("name", ["soc", "everything", "fleet", "qgan", "spread", "ffbpn"])
def test_the_sketch_passes_the_self_test_and_prints_an_estimate(name, tmp_path):
    verdict, estimate = run_sketch(stored_gauge(name), tmp_path)
    assert verdict == "The self-test passed."
    assert 0 < float(estimate) < 100


@pytest.mark.parametrize(
    ("name", "member"),
    [
        ("ffbpn", "step"),
        ("soc", "output_gain"),
        ("capacity", "intercept"),
        ("capacity", "empty_soc"),
        ("capacity", "pace_weight"),
        ("pack", "cutoff_uV"),
        ("fleet", "weight"),
        ("qgan", "output_gain"),
        ("event-capacity", "output_bias"),
        ("spread", "floor"),
        ("spread-lstm", "output_gain"),
    ],
)
def test_the_self_test_notices_a_wrong_constant_of_each_estimator(name, member, tmp_path):
    def altered(text):
        return re.sub(rf"(\.{member} = )(-?\d+)", lambda found: f"{found[1]}{4 * int(found[2]) // 5 + 3000}", text)

    assert run_sketch(stored_gauge(name), tmp_path, altered)[0] == "The self-test FAILED."
