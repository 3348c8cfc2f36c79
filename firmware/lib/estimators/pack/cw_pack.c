/* Turns the lowest cell's estimates into the pack's, and withholds them where the pack is not the
 * one described. */
#include "cw_divide.h"
#include "cw_soc_links.h"

#define HOUR_MS INT32_C(3600000)
#define DOUBTFUL 500 /* A bound, in centipercent. */

/* Simpson's rule gives the mean rested voltage over what can be used. */
static int32_t energy_mWh(const cw_gauge *gauge, const cw_pack_config *config) {
    const cw_estimate *estimate = &gauge->estimate;
    const cw_pack_bottom *bottom = &gauge->pack.bottom;
    const cw_soc_ends ends = cw_pack_ends(gauge);
    const int32_t soc = estimate->soc_centipercent;
    const int32_t usable =
        estimate->soc_flags & CW_SOC_EMPTY ? 0 : cw_clip(soc - ends.reserve, 0, ends.cap);
    const int32_t sum_uV = cw_pack_voltage_at(config, soc) +
                           4 * cw_pack_voltage_at(config, soc - (usable >> 1)) +
                           cw_pack_voltage_at(config, soc - usable);
    const int32_t sag_uV = cw_max((int32_t)((int64_t)bottom->mean_load * bottom->drop_uV >> 24), 0);
    const uint32_t pack_mV =
        (uint32_t)(cw_max(sum_uV / 6 - sag_uV, 0) / 1000 * gauge->pack.settings.series);
    const uint32_t usable_uAh =
        (uint32_t)((int64_t)estimate->pack_capacity_uAh * (1678 * usable) >> 24);
    return cw_soc_at_most((int64_t)cw_divide_long((uint64_t)usable_uAh * pack_mV, 1000000),
                          INT32_MAX);
}

static void keep_time(cw_gauge *gauge) {
    cw_pack *pack = &gauge->pack;
    pack->part_ms += cw_clock_elapsed_ms(gauge, INT32_C(1000) << 20);
    for (; pack->part_ms >= HOUR_MS; pack->part_ms -= HOUR_MS) {
        pack->hours = (uint8_t)(pack->hours + (pack->hours < CW_PACK_WEEK_HOURS));
    }
}

static bool withholds(const cw_gauge *gauge) {
    return cw_pack_is_ruled_out(&gauge->pack.bottom) ||
           gauge->estimate.pack_flags & CW_PACK_BAD_SETTINGS;
}

CW_SMALL static void withhold(cw_estimate *estimate) {
    estimate->soc_centipercent = estimate->soc_bound_centipercent = -1;
    estimate->display_centipercent = -1;
    estimate->charge_left_uAh = estimate->usable_mWh = -1;
    estimate->time_to_empty_s = estimate->time_to_full_s = -1;
}

CW_SMALL void cw_pack_update(cw_gauge *gauge, const cw_pack_config *config,
                             const cw_sample *sample) {
    cw_pack *pack = &gauge->pack;
    cw_estimate *estimate = &gauge->estimate;
    (void)sample;
    keep_time(gauge);
    estimate->pack_capacity_uAh = capacity_uAh(gauge, config) * pack->settings.parallel;
    if (pack->frames != gauge->soc.frames) {
        pack->frames = gauge->soc.frames;
        pack->hours = estimate->soc_flags & CW_SOC_FULL ? 0 : pack->hours;
        estimate->usable_mWh = energy_mWh(gauge, config);
    }
    if (withholds(gauge)) {
        estimate->pack_flags |= (uint8_t)(cw_pack_is_ruled_out(&pack->bottom) * CW_PACK_MISMATCH);
        withhold(estimate);
    } else if (pack->hours == CW_PACK_WEEK_HOURS && estimate->soc_bound_centipercent >= DOUBTFUL) {
        estimate->pack_flags |= CW_PACK_FULL_CHARGE_NEEDED;
    }
}

bool cw_pack_accepts(const cw_gauge *gauge, const cw_pack_config *config, int32_t tag,
                     int32_t value) {
    const bool is_estimate = tag == CW_TAG_SOC_CENTIPERCENT ||
                             tag == CW_TAG_SOC_BOUND_CENTIPERCENT ||
                             tag == CW_TAG_DISPLAY_CENTIPERCENT;
    (void)config;
    (void)value;
    return !is_estimate || !withholds(gauge);
}

/* The SOC gauge has published its estimates anew. */
void cw_pack_changed(cw_gauge *gauge, const cw_pack_config *config, int32_t tag) {
    (void)config;
    (void)tag;
    if (withholds(gauge)) {
        withhold(&gauge->estimate);
    }
}
