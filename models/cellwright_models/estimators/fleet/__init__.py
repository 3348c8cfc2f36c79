"""SOC as a vehicle itself reports it, learned from its telemetry by boosted trees."""

from cellwright_models.estimators.fleet.columns import Feature
from cellwright_models.estimators.fleet.exercise import exercise, usual
from cellwright_models.estimators.fleet.features import FRACTION_BITS, HIGHEST_UV, INPUTS, LONGEST_S, STATE
from cellwright_models.estimators.fleet.fitting import check, fit
from cellwright_models.estimators.fleet.parameters import Parameters, Settings
from cellwright_models.estimators.fleet.presentation import PRESENTATION
from cellwright_models.estimators.fleet.reference import Flag, changed, run
from cellwright_models.estimators.fleet.stacking import CHIP
from cellwright_models.gauge.estimator import SOC, SOC_FLAGS, Estimator, Saved
from cellwright_models.in_c import CEnum
from cellwright_models.logs.samples import READING_LIMIT
from cellwright_models.logs.truth import as_reported

ESTIMATOR = Estimator(
    "fleet",
    Settings,
    Parameters,
    fit,
    run,
    inputs=INPUTS,
    outputs=(SOC, SOC_FLAGS),
    needs=("counter",),
    saved=(
        Saved(26, "below_full_uAh", "fleet.since_uAh", "int32_t", -READING_LIMIT, 0),
        Saved(27, "since_charging_s", "fleet.since_s", "int32_t", 0, LONGEST_S),
        Saved(28, "charged_to_uV", "fleet.charged_uV", "int32_t", 0, HIGHEST_UV),
        Saved(29, "charged_at_m", "fleet.charged_m", "int32_t", 0, READING_LIMIT),
        Saved(30, "rested_q8_uV", "fleet.rested[1]", "int32_t", 0, HIGHEST_UV << FRACTION_BITS),
    ),
    state=STATE,
    changed=changed,
    check=check,
    uses_cluster=True,
    truth=lambda model, log, cell: as_reported(log),
    error=lambda model: model.scores["validation"][CHIP]["MAE"],
    tunable={"flash_kb": (8.0, 32.0)},
    sizes=lambda model: {"FLEET_DEPTH": model.parameters.trees.depth},
    usual=usual,
    exercise=exercise,
    presentation=PRESENTATION,
    enums=(CEnum(Flag, "cw_soc_flag", "CW_SOC_"), CEnum(Feature, None, "CW_FEATURE_")),
    constants_in=__name__,
)
