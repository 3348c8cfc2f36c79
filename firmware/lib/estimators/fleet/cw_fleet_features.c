#include "cw_gauge.h"
#include "cw_lags.h"
#include "cw_numbers.h"

#define TRIP_GAP_MS 600000
#define DAY_MS 86400000
#define CHARGING_MS 120000
#define UNSEEN_CHARGE_UV 40000
#define LONGEST_S 1000000
#define HIGHEST_UV 8000000
#define DISAGREEMENT_UV 150000
#define WIDEST_SPREAD_UV 500000

enum feature {
    VOLTAGE,
    CURRENT,
    HIGHEST_CELL,
    LOWEST_CELL,
    SPREAD,
    TEMPERATURE,
    SPEED,
    LAGS,
    RESTED = LAGS + 3,
    RESTED_NOW,
    RESTED_LATELY,
    RESTED_LONG,
    BEHIND,
    BEHIND_LONG,
    LOAD,
    EXCESS,
    TRIP_TIME,
    PARKED_TIME,
    TRIP_CHARGE,
    CHARGE_SINCE,
    TIME_SINCE,
    CHARGED_TO,
    DISTANCE_SINCE
};

static const int32_t lags_ms[] = {30000, 200000, 1500000}, averages_ms[] = {60000, 400000, 2400000};

CW_APART static int32_t added(int32_t total_uAh, int32_t moved_uAh) {
    return (int32_t)cw_clip_long((int64_t)total_uAh + moved_uAh, -CW_READING_LIMIT,
                                 CW_READING_LIMIT);
}

static int32_t within(int32_t value, int32_t low, int32_t high) {
    return value >= low && value <= high ? value : CW_MISSING;
}

/* Counts from the end of the last charge, whether that was seen or came while parked. */
static void follow_charges(cw_fleet *fleet, int32_t full_uV, const cw_sample *sample,
                           int32_t moved_uAh, bool was_charged, int32_t *features) {
    const bool was_charging = fleet->positive_ms == CHARGING_MS;
    fleet->positive_ms = sample->current_uA > 0 && fleet->waited_ms <= TRIP_GAP_MS
                             ? cw_min(fleet->positive_ms + fleet->step_ms, CHARGING_MS)
                             : 0;
    const bool is_charging = fleet->positive_ms == CHARGING_MS;
    const int32_t odometer_m = within(sample->odometer_m, 1, CW_READING_LIMIT);
    const int32_t total_ms = fleet->since_ms + fleet->waited_ms;
    fleet->since_ms = total_ms % 1000;
    fleet->since_s = cw_min(fleet->since_s + total_ms / 1000, LONGEST_S);
    fleet->since_uAh = cw_min(added(fleet->since_uAh, moved_uAh), 0);
    if (was_charged || is_charging) {
        fleet->since_s = 0;
        fleet->charged_m = cw_max(odometer_m, 0);
    }
    if (was_charged || (is_charging && sample->voltage_uV >= full_uV)) {
        fleet->since_uAh = 0;
    }
    if (was_charged || (was_charging && !is_charging)) {
        fleet->charged_uV = cw_max(fleet->rested[0] >> 8, 1);
    }
    const bool is_known = fleet->charged_uV != 0;
    features[CHARGE_SINCE] = is_known ? fleet->since_uAh : CW_MISSING;
    features[TIME_SINCE] = is_known || is_charging ? fleet->since_s : CW_MISSING;
    features[CHARGED_TO] = is_known ? fleet->charged_uV : CW_MISSING;
    features[DISTANCE_SINCE] = is_known && fleet->charged_m && fleet->charged_m <= odometer_m
                                   ? odometer_m - fleet->charged_m
                                   : CW_MISSING;
}

bool cw_fleet_follow(cw_gauge *gauge, const cw_fleet_reading *reading, const cw_sample *sample,
                     int32_t *features) {
    cw_fleet *fleet = &gauge->fleet;
    const int32_t waited_ms = fleet->waited_ms;
    const bool is_new_trip = waited_ms > TRIP_GAP_MS, is_broken = fleet->is_broken || is_new_trip;
    const int32_t step_ms = fleet->step_ms = is_broken ? fleet->step_ms : waited_ms;
    const int64_t counted_uAh = is_broken ? 0 : gauge->estimate.charge_uAh - fleet->counted_uAh;
    const int32_t moved_uAh = (int32_t)cw_clip_long(counted_uAh, -(1L << 29), 1L << 29);
    const int32_t current = (int32_t)((int64_t)(sample->current_uA >> 2) * 1049 >> 10);
    for (int k = 0; k < 3; ++k) {
        const int32_t gain = cw_lag_gain(waited_ms, lags_ms[k]);
        fleet->lags[k] = cw_mix(fleet->lags[k], is_broken ? 0 : current, gain);
        features[LAGS + k] = fleet->lags[k] >> 8;
    }

    const int32_t low_uV = sample->lowest_cell_uV, high_uV = sample->highest_cell_uV;
    const bool has_cells = low_uV > 1500000 && low_uV <= high_uV && high_uV < 4900000;
    const int32_t cells_uV = has_cells ? (low_uV + high_uV) / 2 : 0;
    const int32_t pack_uV = (int32_t)cw_clip_long(
        (int64_t)sample->voltage_uV * reading->cell_gain >> 24, 0, HIGHEST_UV);
    const int64_t drop = (int64_t)current * reading->resistances[0] +
                         (int64_t)fleet->lags[0] * reading->resistances[1] +
                         (int64_t)fleet->lags[1] * reading->resistances[2];
    const int32_t loaded_uV = has_cells && reading->from_extremes ? cells_uV : pack_uV;
    const int32_t now_uV = (int32_t)cw_clip_long(loaded_uV - (drop >> 24), 0, HIGHEST_UV);
    const bool was_charged = is_new_trip && sample->current_uA <= 0 && fleet->rested[1] &&
                             now_uV - (fleet->rested[1] >> 8) > UNSEEN_CHARGE_UV;
    if (is_new_trip) {
        fleet->weight_ms = fleet->trip_ms = fleet->trip_uAh = 0;
        fleet->parked_s = waited_ms / 1000;
    }
    fleet->weight_ms = cw_min(fleet->weight_ms + step_ms, averages_ms[2]);
    for (int k = 0; k < 3; ++k) {
        const int32_t gain = cw_share(step_ms, cw_min(fleet->weight_ms, averages_ms[k]));
        fleet->rested[k] = cw_mix(fleet->rested[k], now_uV << 8, gain);
        fleet->behind_uAh[k] = cw_mix(added(fleet->behind_uAh[k], moved_uAh), 0, gain);
        if (k == 1) {
            fleet->load = cw_mix(fleet->load, cw_abs(current), gain);
            fleet->excess = cw_mix(fleet->excess, (pack_uV - cells_uV) * 256, has_cells ? gain : 0);
        }
    }
    fleet->trip_ms = cw_min(fleet->trip_ms + step_ms, DAY_MS);
    fleet->trip_uAh = added(fleet->trip_uAh, moved_uAh);
    follow_charges(fleet, reading->full_uV, sample, moved_uAh, was_charged, features);
    fleet->waited_ms = 0;
    fleet->is_broken = false;
    fleet->counted_uAh = gauge->estimate.charge_uAh;

    const int32_t middle_uV = fleet->rested[1] >> 8;
    features[VOLTAGE] = sample->voltage_uV;
    features[CURRENT] = current >> 8;
    features[HIGHEST_CELL] = has_cells ? high_uV : CW_MISSING;
    features[LOWEST_CELL] = has_cells ? low_uV : CW_MISSING;
    features[SPREAD] = has_cells ? high_uV - low_uV : CW_MISSING;
    features[TEMPERATURE] = within(sample->temperature_mdegC, -39999, 100000);
    features[SPEED] = within(sample->speed_m_per_h, 0, 300000);
    features[RESTED] = middle_uV;
    features[RESTED_NOW] = now_uV - middle_uV;
    features[RESTED_LATELY] = (fleet->rested[0] >> 8) - middle_uV;
    features[RESTED_LONG] = (fleet->rested[2] >> 8) - middle_uV;
    features[BEHIND] = fleet->behind_uAh[1];
    features[BEHIND_LONG] = fleet->behind_uAh[2];
    features[LOAD] = fleet->load >> 8;
    features[EXCESS] = has_cells ? fleet->excess >> 8 : CW_MISSING;
    features[TRIP_TIME] = fleet->trip_ms / 1000;
    features[PARKED_TIME] = fleet->parked_s;
    features[TRIP_CHARGE] = fleet->trip_uAh;
    return has_cells &&
           (cw_abs(pack_uV - cells_uV) > DISAGREEMENT_UV || high_uV - low_uV > WIDEST_SPREAD_UV);
}
