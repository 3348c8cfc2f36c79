"""One made-up recording, and ways to write it down."""

import io
import zipfile
from datetime import datetime, timedelta

import numpy as np

ROWS = 240
TIME_S = 10.0 * np.arange(ROWS)
CURRENT_A = np.repeat([0, -1.5, 0, 1.25], ROWS // 4)
VOLTAGE_V = (4 + np.cumsum(CURRENT_A) / 200 + CURRENT_A / 20).round(4)
TEMPERATURE_DEGC = (24.5 + TIME_S / 1000).round(2)
HEADER = ["Time (s)", "Voltage (V)", "Current (A)", "Temperature (\u00b0C)"]


def dates(pattern, start=datetime(2024, 3, 4, 23, 40)):
    """It runs through midnight, on a day that could be a month."""
    return [(start + timedelta(seconds=each)).strftime(pattern) for each in TIME_S]


def durations(offset_s=0):
    return [f"{int(t // 3600):02}:{int(t // 60 % 60):02}:{t % 60:06.3f}" for t in TIME_S + offset_s]


def text(header=HEADER, columns=(TIME_S, VOLTAGE_V, CURRENT_A, TEMPERATURE_DEGC), separator=","):
    def cell(value):
        return value if isinstance(value, str) else f"{value:.13g}"

    rows = zip(*([each] * ROWS if isinstance(each, str | int) else each for each in columns), strict=True)
    return "".join(separator.join(map(cell, row)) + "\n" for row in [*[header] * bool(header), *rows])


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def assert_is_the_recording(log, temperature=True):
    np.testing.assert_allclose(log.time_s - log.time_s[0], TIME_S, atol=1e-4)
    np.testing.assert_allclose([log.voltage_v, log.current_a], [VOLTAGE_V, CURRENT_A], atol=1e-9)
    np.testing.assert_allclose(log.temperature_degc, TEMPERATURE_DEGC if temperature else np.nan, atol=1e-9)
