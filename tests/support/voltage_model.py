"""Short trainings of the qgan recipe, on the simulated circuit cell."""

from functools import cache

from cellwright_models.gauge import fit_gauge
from cellwright_models.gauge.recipe import parse_recipe
from support.circuit_cell import CAPACITY_AH, drive

RATINGS = {"charge_a": 2, "discharge_a": 2.5, "lowest_v": 3.4, "highest_v": 4.15}


def logs():
    return [drive(seed)[0] for seed in range(4)]


def recipe(**settings):
    return parse_recipe({"cell": {"capacity_ah": CAPACITY_AH}, "estimators": {"qgan": settings}}, "test")


@cache
def rated_gauge():
    return fit_gauge(recipe(steps=700, ratings=RATINGS), logs())
