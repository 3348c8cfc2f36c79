#include "cw_gauge.h"
#include "cw_lags.h"
#include "cw_numbers.h"

static const int32_t lags_ms[] = CW_FLEET_LAGS_MS, averages_ms[] = CW_FLEET_AVERAGES_MS;

/* One cell's voltage, found in two ways. */
typedef struct {
    int32_t pack_uV;  /* The pack's voltage over the number of cells in series. */
    int32_t cells_uV; /* Midway between the lowest and highest cell, or 0 without both. */
    bool has_cells;
} voltages;

CW_APART static int32_t added(int32_t total_uAh, int32_t moved_uAh) {
    return (int32_t)cw_clip_long((int64_t)total_uAh + moved_uAh, -CW_READING_LIMIT,
                                 CW_READING_LIMIT);
}

static int32_t within(int32_t value, int32_t low, int32_t high) {
    return value >= low && value <= high ? value : CW_MISSING;
}

/* Over a break the current is not known, and the vehicle is taken to have rested. */
static void follow_lags(cw_fleet *fleet, int32_t waited_ms, int32_t current, bool is_broken,
                        int32_t *features) {
    for (int k = CW_FLEET_QUICK; k <= CW_FLEET_SLOW; ++k) {
        const int32_t gain = cw_lag_gain(waited_ms, lags_ms[k]);
        fleet->lags[k] = cw_mix(fleet->lags[k], is_broken ? 0 : current, gain);
        features[CW_FEATURE_QUICK_LAG + k] = fleet->lags[k] >> CW_FLEET_FRACTION_BITS;
    }
}

static voltages cell_voltages(const cw_fleet_reading *reading, const cw_sample *sample) {
    const int32_t low_uV = sample->lowest_cell_uV, high_uV = sample->highest_cell_uV;
    voltages cell;
    cell.has_cells =
        low_uV > CW_FLEET_LOWEST_CELL_UV && low_uV <= high_uV && high_uV < CW_FLEET_HIGHEST_CELL_UV;
    cell.cells_uV = cell.has_cells ? (low_uV + high_uV) / 2 : 0;
    cell.pack_uV = (int32_t)cw_clip_long(((int64_t)sample->voltage_uV * reading->cell_gain) >>
                                             CW_FLEET_GAIN_BITS,
                                         0, CW_FLEET_HIGHEST_UV);
    return cell;
}

/* In microvolts: the loaded voltage, less the drop over an equivalent circuit model with two RC
 * branches. */
static int32_t ocv_of(const cw_fleet *fleet, const cw_fleet_reading *reading, const voltages *cell,
                      int32_t current) {
    const int64_t drop =
        (int64_t)current * reading->resistances[0] +
        (int64_t)fleet->lags[CW_FLEET_QUICK] * reading->resistances[1 + CW_FLEET_QUICK] +
        (int64_t)fleet->lags[CW_FLEET_MIDDLE] * reading->resistances[1 + CW_FLEET_MIDDLE];
    const int32_t loaded_uV =
        cell->has_cells && reading->from_extremes ? cell->cells_uV : cell->pack_uV;
    return (int32_t)cw_clip_long(loaded_uV - (drop >> CW_FLEET_DROP_BITS), 0, CW_FLEET_HIGHEST_UV);
}

static void start_trip(cw_fleet *fleet, int32_t waited_ms) {
    fleet->weight_ms = fleet->trip_ms = fleet->trip_uAh = 0;
    fleet->parked_s = waited_ms / 1000;
}

/* Each is a plain mean of the trip so far, until the trip is as long as the average. */
static void follow_averages(cw_fleet *fleet, int32_t step_ms, const voltages *cell, int32_t ocv_uV,
                            int32_t current, int32_t moved_uAh) {
    fleet->weight_ms = cw_min(fleet->weight_ms + step_ms, averages_ms[CW_FLEET_SLOW]);
    for (int k = CW_FLEET_QUICK; k <= CW_FLEET_SLOW; ++k) {
        const int32_t gain = cw_share(step_ms, cw_min(fleet->weight_ms, averages_ms[k]));
        fleet->rested[k] = cw_mix(fleet->rested[k], ocv_uV << CW_FLEET_FRACTION_BITS, gain);
        fleet->behind_uAh[k] = cw_mix(added(fleet->behind_uAh[k], moved_uAh), 0, gain);
        if (k == CW_FLEET_MIDDLE) {
            const int32_t excess = (cell->pack_uV - cell->cells_uV) * (1 << CW_FLEET_FRACTION_BITS);
            fleet->load = cw_mix(fleet->load, cw_abs(current), gain);
            fleet->excess = cw_mix(fleet->excess, excess, cell->has_cells ? gain : 0);
        }
    }
}

/* Counts from the end of the last charge, whether that was seen or came while parked. */
static void follow_charges(cw_fleet *fleet, int32_t full_uV, const cw_sample *sample,
                           int32_t moved_uAh, bool was_charged, int32_t *features) {
    const bool was_charging = fleet->positive_ms == CW_FLEET_CHARGING_MS;
    fleet->positive_ms = sample->current_uA > 0 && fleet->waited_ms <= CW_FLEET_TRIP_GAP_MS
                             ? cw_min(fleet->positive_ms + fleet->step_ms, CW_FLEET_CHARGING_MS)
                             : 0;
    const bool is_charging = fleet->positive_ms == CW_FLEET_CHARGING_MS;
    const int32_t odometer_m = within(sample->odometer_m, 1, CW_READING_LIMIT);
    const int32_t total_ms = fleet->since_ms + fleet->waited_ms;
    fleet->since_ms = total_ms % 1000;
    fleet->since_s = cw_min(fleet->since_s + total_ms / 1000, CW_FLEET_LONGEST_S);
    fleet->since_uAh = cw_min(added(fleet->since_uAh, moved_uAh), 0);
    if (was_charged || is_charging) {
        fleet->since_s = 0;
        fleet->charged_m = cw_max(odometer_m, 0);
    }
    if (was_charged || (is_charging && sample->voltage_uV >= full_uV)) {
        fleet->since_uAh = 0;
    }
    if (was_charged || (was_charging && !is_charging)) {
        fleet->charged_uV = cw_max(fleet->rested[CW_FLEET_QUICK] >> CW_FLEET_FRACTION_BITS, 1);
    }
    const bool is_known = fleet->charged_uV != 0;
    features[CW_FEATURE_CHARGE_SINCE_FULL] = is_known ? fleet->since_uAh : CW_MISSING;
    features[CW_FEATURE_TIME_SINCE_CHARGING] =
        is_known || is_charging ? fleet->since_s : CW_MISSING;
    features[CW_FEATURE_OCV_AFTER_CHARGING] = is_known ? fleet->charged_uV : CW_MISSING;
    features[CW_FEATURE_DISTANCE_SINCE_CHARGING] =
        is_known && fleet->charged_m && fleet->charged_m <= odometer_m
            ? odometer_m - fleet->charged_m
            : CW_MISSING;
}

static void write_readings(const cw_sample *sample, int32_t current, bool has_cells,
                           int32_t *features) {
    const int32_t low_uV = sample->lowest_cell_uV, high_uV = sample->highest_cell_uV;
    features[CW_FEATURE_VOLTAGE] = sample->voltage_uV;
    features[CW_FEATURE_CURRENT] = current >> CW_FLEET_FRACTION_BITS;
    features[CW_FEATURE_HIGHEST_CELL] = has_cells ? high_uV : CW_MISSING;
    features[CW_FEATURE_LOWEST_CELL] = has_cells ? low_uV : CW_MISSING;
    features[CW_FEATURE_SPREAD] = has_cells ? high_uV - low_uV : CW_MISSING;
    features[CW_FEATURE_TEMPERATURE] =
        within(sample->temperature_mdegC, CW_FLEET_COLDEST_MDEGC, CW_FLEET_HOTTEST_MDEGC);
    features[CW_FEATURE_SPEED] = within(sample->speed_m_per_h, 0, CW_FLEET_FASTEST_M_PER_H);
}

static void write_history(const cw_fleet *fleet, int32_t ocv_uV, bool has_cells,
                          int32_t *features) {
    const int32_t middle_uV = fleet->rested[CW_FLEET_MIDDLE] >> CW_FLEET_FRACTION_BITS;
    features[CW_FEATURE_OCV] = middle_uV;
    features[CW_FEATURE_OCV_NOW] = ocv_uV - middle_uV;
    features[CW_FEATURE_OCV_QUICK] =
        (fleet->rested[CW_FLEET_QUICK] >> CW_FLEET_FRACTION_BITS) - middle_uV;
    features[CW_FEATURE_OCV_SLOW] =
        (fleet->rested[CW_FLEET_SLOW] >> CW_FLEET_FRACTION_BITS) - middle_uV;
    features[CW_FEATURE_CHARGE_BEHIND] = fleet->behind_uAh[CW_FLEET_MIDDLE];
    features[CW_FEATURE_CHARGE_BEHIND_SLOW] = fleet->behind_uAh[CW_FLEET_SLOW];
    features[CW_FEATURE_LOAD] = fleet->load >> CW_FLEET_FRACTION_BITS;
    features[CW_FEATURE_EXCESS] = has_cells ? fleet->excess >> CW_FLEET_FRACTION_BITS : CW_MISSING;
    features[CW_FEATURE_TRIP_TIME] = fleet->trip_ms / 1000;
    features[CW_FEATURE_PARKED_TIME] = fleet->parked_s;
    features[CW_FEATURE_TRIP_CHARGE] = fleet->trip_uAh;
}

/* A broken sense wire gives voltages that are each possible, but not together. */
static bool disagree(const voltages *cell, int32_t spread_uV) {
    return cell->has_cells && (cw_abs(cell->pack_uV - cell->cells_uV) > CW_FLEET_DISAGREEMENT_UV ||
                               spread_uV > CW_FLEET_WIDEST_SPREAD_UV);
}

bool cw_fleet_take_frame(cw_gauge *gauge, const cw_fleet_reading *reading, const cw_sample *sample,
                         int32_t *features) {
    cw_fleet *fleet = &gauge->fleet;
    const int32_t waited_ms = fleet->waited_ms;
    const bool is_new_trip = waited_ms > CW_FLEET_TRIP_GAP_MS,
               is_broken = fleet->is_broken || is_new_trip;
    const int32_t step_ms = fleet->step_ms = is_broken ? fleet->step_ms : waited_ms;
    const int64_t counted_uAh = is_broken ? 0 : gauge->estimate.charge_uAh - fleet->counted_uAh;
    const int32_t moved_uAh =
        (int32_t)cw_clip_long(counted_uAh, -CW_FLEET_LARGEST_MOVE_UAH, CW_FLEET_LARGEST_MOVE_UAH);
    const int32_t current =
        (int32_t)(((int64_t)(sample->current_uA >> 2) * CW_FLEET_MILLIAMP_GAIN) >>
                  CW_FLEET_MILLIAMP_GAIN_BITS);
    follow_lags(fleet, waited_ms, current, is_broken, features);

    const voltages cell = cell_voltages(reading, sample);
    const int32_t ocv_uV = ocv_of(fleet, reading, &cell, current);
    const bool was_charged = is_new_trip && sample->current_uA <= 0 &&
                             fleet->rested[CW_FLEET_MIDDLE] &&
                             ocv_uV - (fleet->rested[CW_FLEET_MIDDLE] >> CW_FLEET_FRACTION_BITS) >
                                 CW_FLEET_UNSEEN_CHARGE_UV;
    if (is_new_trip) {
        start_trip(fleet, waited_ms);
    }
    follow_averages(fleet, step_ms, &cell, ocv_uV, current, moved_uAh);
    fleet->trip_ms = cw_min(fleet->trip_ms + step_ms, CW_FLEET_DAY_MS);
    fleet->trip_uAh = added(fleet->trip_uAh, moved_uAh);
    follow_charges(fleet, reading->full_uV, sample, moved_uAh, was_charged, features);
    fleet->waited_ms = 0;
    fleet->is_broken = false;
    fleet->counted_uAh = gauge->estimate.charge_uAh;

    write_readings(sample, current, cell.has_cells, features);
    write_history(fleet, ocv_uV, cell.has_cells, features);
    return disagree(&cell, features[CW_FEATURE_SPREAD]);
}
