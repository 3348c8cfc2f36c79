"""Shows the events on the waveform."""

import numpy as np

from cellwright_models.gauge.plots import Dots, Trace
from cellwright_models.gauge.presentation import Presentation, Shown


def overlays(shown: Shown) -> dict[str, list[Trace]]:
    x, log, traces = shown.time[1], shown.log, dict[str, list[Trace]]()
    for name, symbol, values in (("Voltage", "V", log.voltage_v), ("Current", "A", log.current_a)):
        if len(raised := np.flatnonzero(shown.columns[f"{name} Event / 1"])):
            traces[f"{name} / {symbol}"] = [Dots("events", x[raised], values[raised])]
    return traces


PRESENTATION = Presentation(overlays=overlays)
