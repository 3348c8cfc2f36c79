"""The hourly spread of a pack's cell voltages, its forecast for the next day, and a warning of its limit."""

from statistics import fmean

from cellwright_models.estimators.spread.exercise import exercise
from cellwright_models.estimators.spread.fitting import fit, hours_to_train_on
from cellwright_models.estimators.spread.parameters import HORIZONS, NETWORK, Member, Parameters, Settings
from cellwright_models.estimators.spread.presentation import PRESENTATION
from cellwright_models.estimators.spread.reference import SAVED, WARM_HOURS, Alert, accepts, changed, run
from cellwright_models.estimators.spread.state import DAY_H, KEPT, STATE
from cellwright_models.gauge.estimator import Column, Estimator, Model, Output
from cellwright_models.in_c import CEnum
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
            "The median spread of the cell voltages in the last observed hour, in tenths of a millivolt. It is -1"
            " while unknown.",
            unknown=-1,
        ),
        Output(
            "spread_warning",
            "uint8_t",
            (Column("Spread Warning / 1"),),
            "The CW_SPREAD_ warning that stands, or 0 for none.",
        ),
        Output(
            "hours_left",
            "int16_t",
            (Column("Time to Spread Limit / h"),),
            "The hours until the spread may reach its limit. It is 0 once it has, and -1 if that is not expected "
            "within a day.",
            unknown=-1,
        ),
        Output(
            "warm_up_hours",
            "uint8_t",
            (Column("Warming Up / h"),),
            "The hours that the gauge has still to observe. Until it is 0, the forecast is rough or unknown.",
            initial=WARM_HOURS,
        ),
        _by_horizon(
            "forecast_100uV",
            "Spread Forecast",
            "The spread that is forecast for the hour under way and each of the next 23, in tenths of a "
            "millivolt. Each is -1 while unknown.",
        ),
        _by_horizon(
            "forecast_low_100uV",
            "Spread Low",
            "The low end of each forecast's 90 % interval, in tenths of a millivolt. Each is -1 while unknown.",
        ),
        _by_horizon(
            "forecast_high_100uV",
            "Spread High",
            "The high end of each forecast's 90 % interval, in tenths of a millivolt. Each is -1 while unknown.",
        ),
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
    enums=(CEnum(Alert, "cw_spread_warning", "CW_SPREAD_"), CEnum(Member, None, "CW_MEMBER_")),
    constants_in=__name__,
)
