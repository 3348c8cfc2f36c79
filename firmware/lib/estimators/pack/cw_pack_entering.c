/* Takes a pack's settings, and turns its sample into that of its lowest cell. */
#include "cw_divide.h"
#include "cw_pack_calls.h"

#define LARGEST_PACK_UAH INT32_C(1600000000)
#define Q30_PER_UOHM 1074
#define SOC_OF_30 10 /* Places in the table of rested voltages. */
#define SOC_OF_70 14

static bool is_within(int32_t value, int32_t low, int32_t high) {
    return value >= low && value <= high;
}

static bool are_possible(const cw_pack_settings *each, const cw_pack_config *config) {
    if (!is_within(each->parallel, 1, cw_min(1000, LARGEST_PACK_UAH / config->capacity_uAh))) {
        return false;
    }
    const int32_t pack_uAh = config->capacity_uAh * each->parallel;
    return is_within(each->series, 1, 400) &&
           is_within(each->charge_uV, config->rested_uV[SOC_OF_70], config->highest_uV) &&
           is_within(each->cutoff_uV, config->lowest_uV, config->rested_uV[SOC_OF_30]) &&
           is_within(each->tail_uA, 1, pack_uAh >> 1) &&
           is_within(each->drain_uA, 0, pack_uAh >> 6) &&
           is_within(each->reserve_centipercent, 0, 5000) &&
           is_within(each->added_uOhm, 0, 1900000) &&
           is_within(each->voltage_gain_ppm >> 18, -1, 0) &&
           is_within(each->current_gain_ppm >> 18, -1, 0) &&
           is_within(each->voltage_offset_uV >> 27, -1, 0) &&
           is_within(each->current_offset_uA >> 27, -1, 0) &&
           is_within(each->temperature_offset_mdegC >> 16, -1, 0);
}

static int32_t gain_of(int32_t ppm, int32_t parts) {
    return (int32_t)cw_divide_long((uint64_t)(1000000 + ppm) << 30, (uint32_t)(1000000 * parts));
}

CW_SMALL int cw_gauge_configure(cw_gauge *gauge, const cw_pack_settings *settings) {
    const cw_pack_config *config = gauge->config->pack;
    cw_pack *pack = &gauge->pack;
    gauge->changes++;
    if (!are_possible(settings, config)) {
        gauge->estimate.pack_flags = CW_PACK_BAD_SETTINGS;
        return CW_ERROR_RANGE;
    }
    gauge->estimate.pack_flags = 0;
    pack->bottom.trapped = 0;
    pack->settings = *settings;
    pack->voltage_gain = gain_of(settings->voltage_gain_ppm, settings->series);
    pack->current_gain = gain_of(settings->current_gain_ppm, settings->parallel);
    pack->drain_uA = settings->drain_uA / settings->parallel;
    pack->tail_rate =
        (int32_t)((int64_t)(settings->tail_uA / settings->parallel) * config->charge_gain >> 20);
    pack->top = (int16_t)cw_pack_soc_at(config, settings->charge_uV);
    pack->count_uAh = CW_MISSING;
    pack->hours = CW_PACK_WEEK_HOURS;
    return 0;
}

void cw_pack_start(cw_gauge *gauge, const cw_pack_config *config) {
    (void)cw_gauge_configure(gauge, &config->settings);
}

CW_APART static int32_t bounded(int64_t value) {
    if (value == (int32_t)value && cw_is_present((int32_t)value)) {
        return (int32_t)value;
    }
    return value < 0 ? -CW_READING_LIMIT : CW_READING_LIMIT;
}

/* The lowest cell's, or CW_MISSING if the settings rule it out. */
static int32_t voltage_of(cw_pack *pack, const cw_pack_config *config, const cw_sample *sample,
                          int32_t true_uA) {
    const int64_t drop_uV = (int64_t)true_uA * (pack->settings.added_uOhm * Q30_PER_UOHM) >> 30;
    const int32_t behind_uV =
        bounded(sample->voltage_uV - pack->settings.voltage_offset_uV - drop_uV);
    const int32_t mean_uV = bounded((int64_t)behind_uV * pack->voltage_gain >> 30);
    const int32_t low_uV = sample->lowest_cell_uV, high_uV = sample->highest_cell_uV;
    if (!is_within(mean_uV, config->lowest_uV * 7 >> 3,
                   config->highest_uV + (config->highest_uV >> 5))) {
        return CW_MISSING;
    }
    /* Balancing disturbs the cells' readings, so their last distances from the mean stand in. */
    if (low_uV > 0 && is_within(high_uV, low_uV, 2 * config->highest_uV) &&
        !(sample->flags & CW_SAMPLE_BALANCING)) {
        if (!is_within(mean_uV, low_uV - (low_uV >> 6), high_uV + (low_uV >> 6))) {
            return CW_MISSING;
        }
        pack->under_uV = mean_uV - low_uV;
        pack->spread_uV = high_uV - low_uV;
    }
    return mean_uV - pack->under_uV;
}

/* Works out what the counter is to add. Returns true if the monitor's count has started again. */
CW_SMALL static bool count(cw_gauge *gauge, int32_t capacity_uAh, const cw_sample *sample,
                           int32_t cell_uA) {
    cw_pack *pack = &gauge->pack;
    const bool broken = gauge->estimate.clock_flags;
    const int32_t interval_ms = broken ? 0 : (int32_t)gauge->clock.interval_ms;
    const int32_t count_uAh = sample->flags & CW_SAMPLE_COUNTED ? sample->count_uAh : CW_MISSING;
    const bool follows = count_uAh != CW_MISSING && pack->count_uAh != CW_MISSING;
    const int32_t step_uAh = (int32_t)((uint32_t)count_uAh - (uint32_t)pack->count_uAh);
    const int64_t fractions =
        ((int64_t)step_uAh * pack->current_gain >> 22) * (CW_COUNTER_FRACTIONS_PER_UAH >> 8);
    pack->count_uAh = count_uAh;

    /* Awake, the count must about agree with the current. Over a break it must fit the cell, and
     * not fall to zero. */
    const int64_t slack =
        (int64_t)capacity_uAh * (broken ? 3 * CW_COUNTER_FRACTIONS_PER_UAH / 2
                                        : 4 * interval_ms + CW_COUNTER_FRACTIONS_PER_UAH / 1000);
    const int64_t apart = fractions - (int64_t)cell_uA * (2 * interval_ms);
    pack->counted = follows && apart <= slack && -apart <= slack &&
                    !(sample->flags & CW_SAMPLE_COUNT_RESET) &&
                    !(broken && cw_abs(count_uAh) <= capacity_uAh >> 11 &&
                      !is_within(step_uAh, -(capacity_uAh >> 6), capacity_uAh >> 6));

    const bool unknown =
        gauge->estimate.clock_flags == CW_CLOCK_SLEPT && gauge->clock.slept_s == CW_SLEEP_UNKNOWN;
    const int64_t unseen_ms =
        (int64_t)(unknown ? 0 : cw_clock_away_s(gauge)) * 1000 + (pack->counted ? interval_ms : 0);
    pack->fractions = (pack->counted ? fractions : 0) - 2 * pack->drain_uA * unseen_ms;
    return follows && !pack->counted;
}

CW_SMALL void cw_pack_enter(cw_gauge *gauge, const cw_pack_config *config, const cw_sample *sample,
                            cw_sample *cell) {
    cw_pack *pack = &gauge->pack;
    const bool has_current = cw_is_present(sample->current_uA);
    const int32_t true_uA =
        has_current ? bounded(sample->current_uA - pack->settings.current_offset_uA) : 0;
    const int32_t cell_uA = bounded(((int64_t)true_uA * pack->current_gain >> 30) - pack->drain_uA);
    int flags = gauge->estimate.pack_flags & CW_PACK_BAD_SETTINGS;
    cell->time_ms = sample->time_ms;
    cell->voltage_uV = cell->current_uA = cell->temperature_mdegC = CW_MISSING;
    pack->fractions = pack->counted = false;
    if (flags) {
        return;
    }
    if (has_current) {
        cell->current_uA = cell_uA;
    }
    if (cw_is_present(sample->temperature_mdegC)) {
        cell->temperature_mdegC =
            sample->temperature_mdegC - pack->settings.temperature_offset_mdegC;
    }
    if (cw_is_present(sample->voltage_uV)) {
        cell->voltage_uV = voltage_of(pack, config, sample, true_uA);
        flags = cell->voltage_uV == CW_MISSING ? CW_PACK_MISMATCH : 0;
    }
    if ((sample->flags & CW_SAMPLE_COUNTED || pack->count_uAh != CW_MISSING ||
         gauge->estimate.clock_flags) &&
        count(gauge, config->capacity_uAh, sample, cell_uA)) {
        flags |= CW_PACK_COUNT_RESET;
    }
    gauge->estimate.pack_flags = (uint8_t)flags;
    cw_pack_follow(gauge, config, cell);
}
