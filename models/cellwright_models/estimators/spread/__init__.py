"""The hourly spread of a pack's cell voltages, its forecast for the next day, and a warning of its limit."""

from statistics import fmean

from cellwright_models.estimators.spread.exercise import exercise
from cellwright_models.estimators.spread.fitting import fit, hours_to_train_on
from cellwright_models.estimators.spread.parameters import HORIZONS, NETWORK, Parameters, Settings
from cellwright_models.estimators.spread.presentation import PRESENTATION
from cellwright_models.estimators.spread.reference import SAVED, WARM_HOURS, accepts, changed, run
from cellwright_models.estimators.spread.state import DAY_H, KEPT, STATE
from cellwright_models.gauge.estimator import Column, Estimator, Model, Output
from cellwright_models.logs.samples import CURRENT
from cellwright_models.network.graph import packed_offsets


def _by_horizon(name: str, label: str, meaning: str) -> Output:
    columns = tuple(Column(f"{label} {hours} h / mV", 10) for hours in range(1, HORIZONS + 1))
    return Output(name, "int16_t", columns, meaning, unknown=-1)


def _sizes(model: Model[Parameters]) -> dict[str, int]:
    network = model.networks.get(NETWORK)
    states = network.inputs[1:] if network else ()
    return {"SPREAD_BITS": 16 if states and states[0].dtype == "int16" else 8 * bool(states)} | {
        "SPREAD_STATES": packed_offsets(states)[-1]
    }


ESTIMATOR = Estimator(
    "spread",
    Settings,
    Parameters,
    fit,
    run,
    inputs=(CURRENT,),
    outputs=(
        Output(
            "hourly_spread_100uV",
            "int16_t",
            (Column("Hourly Spread / mV", 10),),
            "The median of the last observed hour, or -1.",
            unknown=-1,
        ),
        Output("spread_warning", "uint8_t", (Column("Spread Warning / 1"),), "0, or a CW_SPREAD_ warning."),
        Output(
            "hours_left",
            "int16_t",
            (Column("Time to Spread Limit / h"),),
            "Until the spread may pass its limit, or -1 if not within a day.",
            unknown=-1,
        ),
        Output(
            "warm_up_hours",
            "uint8_t",
            (Column("Warming Up / h"),),
            "Hours still to observe. Until it is 0, the forecast is rough or unknown.",
            initial=WARM_HOURS,
        ),
        _by_horizon("forecast_100uV", "Spread Forecast", "For the hour under way and the next 23, or -1."),
        _by_horizon("forecast_low_100uV", "Spread Low", "The start of its 90 % interval."),
        _by_horizon("forecast_high_100uV", "Spread High", "The end of its 90 % interval."),
    ),
    needs=("cells",),
    saved=SAVED,
    state=STATE,
    indices={"now": DAY_H - 1, "hour.count": KEPT},
    accepts=accepts,
    changed=changed,
    check=hours_to_train_on,
    networks=(NETWORK,),
    error=lambda model: fmean(each for each in model.scores["validation"]["gauge"]["rmse"] if each is not None),
    tunable={"ar_order": (1, 12), "units": (4, 12)},
    infers_seldom=True,
    sizes=_sizes,
    sees_pack=True,
    exercise=exercise,
    presentation=PRESENTATION,
)
