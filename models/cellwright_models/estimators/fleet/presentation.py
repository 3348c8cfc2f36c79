"""How a fleet gauge's scores are shown."""

from collections.abc import Iterator

from cellwright_models.estimators.fleet.scoring import VehicleScores, score_vehicles
from cellwright_models.gauge.presentation import Presentation, Scoring, TrainingScores
from cellwright_models.logs.truth import Basis
from cellwright_models.text_tables import table


def _error_lines(rows: VehicleScores) -> Iterator[str]:
    cells = [[name, f"{row['MAE']:.3f}", f"{row['MSE']:.3f}", f"{row['R2']:.4f}"] for name, row in rows.items()]
    return table([["", "MAE", "MSE", "R2"], *cells], numeric=True)


def summary(scores: TrainingScores) -> Iterator[str]:
    yield "Points from the vehicle's own SOC while driving, on trips that each model was not fitted to:"
    yield from _error_lines(scores["validation"])


def vehicle_lines(vehicles: dict[str, VehicleScores]) -> Iterator[str]:
    for name, rows in vehicles.items():
        yield from (f"{name}: points from the vehicle's own SOC while driving", *_error_lines(rows))


PRESENTATION = Presentation(
    summary,
    bases=lambda scores: [Basis.REPORTED],
    scoring=Scoring("vehicles", score_vehicles, vehicle_lines, dict, is_of_soc=True),
)
