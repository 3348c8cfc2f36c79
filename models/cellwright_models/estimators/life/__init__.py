"""Remaining useful life (RUL): the cycles left until the capacity is down to the end of life, with an interval."""

from cellwright_models.estimators.capacity.reference import MOST_DECICYCLES
from cellwright_models.estimators.life.fitting import Settings, fit
from cellwright_models.estimators.life.presentation import PRESENTATION
from cellwright_models.estimators.life.reference import LONGEST, STATE, Parameters, accepts, changed, run
from cellwright_models.gauge.estimator import CAPACITY, Column, Estimator, Model, Output, Saved
from cellwright_models.gauge.script import Script


def exercise(model: Model[Parameters], script: Script) -> None:
    """A cell that is found part of the way through its life, and grows older."""
    parameters = model.parameters
    script.set(CAPACITY.name, parameters.end_uAh + parameters.step_uAh * len(parameters.knots) * 2 // 5)
    script.set("unseen_cycles", 37)
    script.set("decicycles", 95)
    script.begin()


ESTIMATOR = Estimator(
    "life",
    Settings,
    Parameters,
    fit,
    run,
    outputs=(
        Output(
            "cycles_left",
            "int16_t",
            (Column("Remaining Life / cycles"),),
            "The remaining useful life (RUL), in equivalent full cycles. It is -1 while unknown.",
            unknown=-1,
        ),
        Output(
            "cycles_left_low",
            "int16_t",
            (Column("Remaining Life Low / cycles"),),
            "The low end of the interval around cycles_left, in cycles. It is -1 while unknown.",
            unknown=-1,
        ),
        Output(
            "cycles_left_high",
            "int16_t",
            (Column("Remaining Life High / cycles"),),
            "The high end of the interval around cycles_left, in cycles. It is -1 while unknown.",
            unknown=-1,
        ),
    ),
    needs=("capacity",),
    saved=(
        Saved(17, "floor_uAh", "life.floor_uAh", "int32_t", 0, 2**31 - 1),
        Saved(18, "unseen_cycles", "life.unseen_cycles", "int32_t", 0, LONGEST),
        Saved(19, "read_at_decicycles", "life.read_at", "int32_t", 0, MOST_DECICYCLES),
    ),
    state=STATE,
    accepts=accepts,
    changed=changed,
    exercise=exercise,
    presentation=PRESENTATION,
    constants_in=__name__,
)
