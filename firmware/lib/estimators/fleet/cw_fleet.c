#include "cw_gauge.h"
#include "cw_numbers.h"

CW_APART static void predict(cw_estimate *estimate, const cw_fleet_config *config,
                             int32_t *features) {
    int16_t ranks[CW_FLEET_FEATURES];
    int32_t first = 0, flags = 0;
    int64_t weighted = 0;
    /* The terms are taken from the last down, so `first` ends as the first: the OCV. */
    for (int i = config->term_count; i-- > 0;) {
        const cw_fleet_term *term = &config->terms[i];
        const int32_t value = features[term->feature];
        if (value == CW_MISSING) {
            first = term->usual;
            ranks[i] = CW_BOOSTED_MISSING;
            flags = CW_SOC_REDUCED;
        } else {
            const uint32_t above = value > term->low ? (uint32_t)value - (uint32_t)term->low : 0;
            const uint64_t scaled = ((uint64_t)above * (uint32_t)term->gain) >> CW_FLEET_GAIN_BITS;
            first = scaled < CW_FLEET_TOP ? (int32_t)scaled : CW_FLEET_TOP;
            ranks[i] = (int16_t)(first >> CW_FLEET_RANK_SHIFT);
        }
        weighted += (int64_t)first * term->weight;
    }

    /* A feature has a slot for each way that its missing values go. */
    uint16_t keys[2 * CW_FLEET_FEATURES];
    for (int i = 0; i < config->trees.slot_count; ++i) {
        const cw_boosted_slot *slot = &config->trees.slots[i];
        keys[i] = cw_boosted_key(i, ranks[slot->feature], 0, slot->missing_goes_right);
    }
    const int16_t *knot = &config->curve[first >> CW_FLEET_KNOT_SHIFT];
    const int32_t step = INT32_C(1) << CW_FLEET_KNOT_SHIFT, part = first & (step - 1);
    const int32_t along = (knot[0] * step + ((int32_t)knot[1] - knot[0]) * part) >>
                          (CW_FLEET_KNOT_SHIFT - CW_FLEET_LEAF_BITS);
    const int64_t total = along + (weighted >> CW_FLEET_WEIGHT_BITS) +
                          cw_boosted_sum(config->trees.code, keys, CW_FLEET_DEPTH);
    estimate->soc_centipercent = (int16_t)cw_clip_long(
        (total + (1 << (CW_FLEET_LEAF_BITS - 1))) >> CW_FLEET_LEAF_BITS, 0, CW_FULL_CENTIPERCENT);
    estimate->soc_flags =
        (uint8_t)(flags | (first == 0 || first == CW_FLEET_TOP ? CW_SOC_OUT_OF_RANGE : 0));
}

void cw_fleet_update(cw_gauge *gauge, const cw_fleet_config *config, const cw_sample *sample) {
    cw_fleet *fleet = &gauge->fleet;
    cw_estimate *estimate = &gauge->estimate;
    const cw_fleet_reading *reading = &config->reading;
    const int32_t elapsed_ms =
        fleet->step_ms ? cw_clock_elapsed_ms(gauge, CW_FLEET_DAY_MS) : CW_FLEET_DAY_MS;
    fleet->step_ms = cw_max(fleet->step_ms, CW_FLEET_FRAME_MS);
    fleet->is_broken |= estimate->clock_flags != 0;
    fleet->waited_ms = cw_min(fleet->waited_ms + elapsed_ms, CW_FLEET_DAY_MS);

    const int32_t current_uA = sample->current_uA, voltage_uV = sample->voltage_uV;
    const bool has_current = current_uA >= reading->lowest_uA && current_uA <= reading->highest_uA;
    estimate->soc_flags &= (uint8_t)~CW_SOC_HELD;
    if (!has_current || voltage_uV < reading->lowest_uV || voltage_uV > reading->highest_uV) {
        /* The counter has taken an impossible current at its word. */
        fleet->is_broken |= !has_current && cw_is_present(current_uA);
        estimate->soc_flags |= CW_SOC_HELD;
    } else if (fleet->waited_ms >= CW_FLEET_FRAME_MS) {
        int32_t features[CW_FLEET_FEATURES];
        const bool disagree = cw_fleet_take_frame(gauge, reading, sample, features);
        predict(estimate, config, features);
        estimate->soc_flags = (uint8_t)(estimate->soc_flags | (disagree ? CW_SOC_OUT_OF_RANGE : 0));
    }
}

/* A jump of the coulomb count is no charge. */
void cw_fleet_changed(cw_gauge *gauge, const cw_fleet_config *config, int32_t tag) {
    (void)config;
    if (tag == 0 || tag == CW_TAG_CHARGE_UAH) {
        gauge->fleet.counted_uAh = gauge->estimate.charge_uAh;
    }
}
