"""How a voltage model is shown: its scores, and its voltage and current limits on the waveform."""

from collections.abc import Iterator

from cellwright_models.gauge.plots import Band, Line, Trace
from cellwright_models.gauge.presentation import Presentation, Scoring, Shown
from cellwright_models.logs.truth import Basis
from cellwright_models.papers.qgan.scoring import VoltageScores, score_model
from cellwright_models.text_tables import table


def voltage_lines(runs: dict[str, dict[str, float]]) -> Iterator[str]:
    rows = [
        [name, f"{each['generator']:.1f}", f"{each['two_rc']:.1f}", f"{each['ahead']:.1%}"]
        for name, each in runs.items()
    ]
    yield "Free-running voltage RMSE in mV, and how often the prediction 10 s ahead is within 30 mV:"
    yield from table([["", "generator", "two RC", "ahead"], *rows], numeric=True)


def model_lines(scores: VoltageScores) -> Iterator[str]:
    yield from voltage_lines(scores["runs"])
    yield f"SOC RMSE after cold boots: {scores['cold_boot']:.2f} points"
    yield from (f"Stretches of 10 s that {name}: {count:,.0f}" for name, count in scores["limits"].items())


def overlays(shown: Shown) -> dict[str, list[Trace]]:
    x, columns = shown.time[1], shown.columns
    return {
        "Voltage / V": [Line("model", x, columns["Model Voltage / V"])],
        "Current / A": [Band("allowed", x, -columns["Discharge Limit / A"], columns["Charge Limit / A"])],
    }


PRESENTATION = Presentation(
    summary=lambda scores: voltage_lines(scores["voltage"]),
    bases=lambda scores: [Basis.RATED_CAPACITY],
    scoring=Scoring("voltage", score_model, model_lines, VoltageScores, needs_truth=True, is_of_soc=True),
    overlays=overlays,
)
