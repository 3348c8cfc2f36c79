#include "cw_soc_frame.h"

#define FAULTS (CW_SOC_BAD_READING | CW_SOC_OUT_OF_RANGE | CW_SOC_STUCK | CW_SOC_TIME_BREAK)

/* In centipercent: the bound of an SOC that was set, and what a restore adds to the saved one. */
#define SET_BOUND 50
#define RESTORED_DOUBT 100

/* What flowed is unknown. It may have been the last current, or only self-discharge. */
static int32_t doubt_of_break(const cw_gauge *gauge) {
    const int64_t unseen =
        (int64_t)cw_clock_away_s(gauge) *
            ((was_counted(gauge) ? 0 : cw_abs(gauge->soc.fast_rate)) + POINT / 100) >>
        12;
    return POINT / 2 + cw_soc_at_most(unseen, ONE);
}

void cw_soc_publish(cw_gauge *gauge, const cw_soc_cell *cell, int32_t passed_ms) {
    cw_soc *state = &gauge->soc;
    cw_estimate *estimate = &gauge->estimate;
    const int32_t reach = passed_ms * state->display_rate;
    state->display += cw_clip(((int32_t)state->target << 16) - state->display, -reach, reach);
    const int32_t share = cw_clip(share_of(&state->belief), 0, ONE);
    const int32_t bound = state->settled_bound + centipercent(state->doubt) +
                          unfamiliar_centipercent(gauge) + (estimate->soc_flags & FAULTS ? 100 : 0);
    estimate->soc_centipercent = (int16_t)centipercent(share);
    estimate->soc_bound_centipercent = (int16_t)cw_min(bound, FULL_CENTIPERCENT);
    estimate->display_centipercent = (int16_t)(state->display >> 16);
    estimate->charge_left_uAh =
        (int32_t)((int64_t)share * capacity_uAh(gauge, cell) >> 24) * in_parallel(gauge);
}

void cw_soc_update(cw_gauge *gauge, const cw_soc_config *config, const cw_sample *sample) {
    cw_soc *state = &gauge->soc;
    cw_soc_observer *observer = &state->observer;
    const cw_soc_cell *cell = &config->cell;
    int32_t passed_ms = 0, doubt = state->doubt;
    int new_flags = 0;
    if (!gauge->estimate.clock_flags) {
        passed_ms = (int32_t)gauge->clock.interval_ms;
    } else if (gauge->estimate.clock_flags != CW_CLOCK_FIRST) {
        observer->started = false;
        doubt += doubt_of_break(gauge);
        new_flags = CW_SOC_TIME_BREAK;
    }

    /* Both trapezoids that an impossible current is part of are left out. */
    const int32_t current_uA = sample->current_uA, voltage_uV = sample->voltage_uV;
    const bool bad_current = current_uA > cell->largest_uA || current_uA < -cell->largest_uA;
    const bool bad_voltage = voltage_uV < cell->lowest_uV || voltage_uV > cell->highest_uV;
    if ((state->poisoned || bad_current) && !was_counted(gauge)) {
        state->poisoned = cw_is_present(current_uA) ? bad_current : state->poisoned;
        doubt += 5 * passed_ms;
        new_flags |= CW_SOC_BAD_READING;
    } else {
        const int32_t step_uAh =
            (int32_t)((uint32_t)gauge->estimate.charge_uAh - state->counted_uAh);
        state->belief.soc += (int64_t)step_uAh * charge_gain(gauge, cell);
        keep_in_range(&state->belief);
        if (bad_voltage || bad_current) {
            doubt += 3 * passed_ms >> 5;
            new_flags |= CW_SOC_BAD_READING;
        }
    }
    state->counted_uAh = (uint32_t)gauge->estimate.charge_uAh;
    state->doubt = cw_min(doubt, ONE);
    state->elapsed_ms = cw_min(state->elapsed_ms + passed_ms, INT32_C(1) << 28);
    if (!HAS_PACK && !bad_voltage && voltage_uV >> cell->voltage_shift <= cell->empty_count) {
        state->touched = true;
    }

    const int32_t weight_ms = cw_min(passed_ms, CW_SOC_LONGEST_WEIGHT_MS);
    if (bad_voltage || bad_current) {
        observer->blind_ms = (uint16_t)cw_min(observer->blind_ms + weight_ms, CW_SOC_BLIND_MS);
        observer->started = observer->started && observer->blind_ms < CW_SOC_BLIND_MS;
    } else {
        const int32_t v = ((voltage_uV >> (cell->voltage_shift - 1)) + 1) >> 1;
        const int32_t i = ((current_uA >> (cell->current_shift - 1)) + 1) >> 1;
        if (cw_soc_observe(observer, v, i, weight_ms)) {
            gauge->estimate.soc_flags =
                (uint16_t)((gauge->estimate.soc_flags & CW_SOC_EMPTY) | (unsigned)new_flags);
            /* As the last call, it takes over this function's stack. */
            cw_soc_end_frame(gauge, config, sample->temperature_mdegC, weight_ms);
            return;
        }
    }
    gauge->estimate.soc_flags = (uint16_t)(gauge->estimate.soc_flags | (unsigned)new_flags);
    if (state->known) {
        cw_soc_publish(gauge, cell, weight_ms);
    }
}

static int64_t offset_rate(const cw_soc_cell *cell, int32_t offset_uA) {
    return ((int64_t)offset_uA * cell->charge_gain + Q20 / 2) >> 20;
}

bool cw_soc_accepts(const cw_gauge *gauge, const cw_soc_config *config, int32_t tag,
                    int32_t value) {
    const int64_t rate = offset_rate(&config->cell, value);
    switch (tag) {
    case CW_TAG_SOC_BOUND_CENTIPERCENT:
        return (value >= 0) == gauge->soc.known;
    case CW_TAG_DISPLAY_CENTIPERCENT:
        return value < 0 || gauge->soc.known;
    case CW_TAG_CURRENT_OFFSET_UA:
        return rate >= -CW_SOC_LARGEST_OFFSET && rate <= CW_SOC_LARGEST_OFFSET;
    default:
        return tag != CW_TAG_OFFSET_VARIANCE || value <= config->tuning.offset_variance;
    }
}

/* What the filter had against its SOC is forgotten, so that this is the whole of its doubt. */
CW_SMALL static void adopt_bound(cw_soc *state, int32_t bound) {
    cw_soc_belief *belief = &state->belief;
    state->settled_bound = (int16_t)bound;
    state->doubt = state->dispute = belief->lag = 0;
    belief->error = cw_min(bound * SHARE_PER_CENTIPERCENT, ONE);
    belief->variance = (int64_t)belief->error * belief->error >> 10;
}

CW_SMALL void cw_soc_changed(cw_gauge *gauge, const cw_soc_config *config, int32_t tag) {
    cw_soc *state = &gauge->soc;
    cw_estimate *estimate = &gauge->estimate;
    const bool restored = tag == 0;
    const int32_t soc = estimate->soc_centipercent, bound = estimate->soc_bound_centipercent;
    state->counted_uAh = (uint32_t)estimate->charge_uAh;
    if (restored || tag == CW_TAG_CURRENT_OFFSET_UA) {
        const int64_t rate = offset_rate(&config->cell, estimate->current_offset_uA);
        state->belief.offset =
            (int32_t)cw_clip_long(rate, -CW_SOC_LARGEST_OFFSET, CW_SOC_LARGEST_OFFSET);
    }
    if (restored || tag == CW_TAG_SOC_CENTIPERCENT) {
        /* The cell may have been used or changed since a save. With the observer started afresh,
         * the first sample checks the SOC against the voltage. */
        state->observer.started = state->observer.started && !restored;
        state->known = soc >= 0;
        state->elapsed_ms = 0;
        state->belief.soc = soc * ((INT64_C(1) << 44) / FULL_CENTIPERCENT);
        adopt_bound(state, restored ? cw_max(bound, 0) + RESTORED_DOUBT : SET_BOUND);
    } else if (tag == CW_TAG_SOC_BOUND_CENTIPERCENT && bound >= 0) {
        adopt_bound(state, bound);
    }
    if (!state->known) {
        estimate->soc_bound_centipercent = estimate->display_centipercent = -1;
        estimate->charge_left_uAh = -1;
        return;
    }
    /* Both are unknown in a pack that withholds its estimates. The display then stays where it was.
     */
    const int32_t display =
        estimate->display_centipercent >= 0 ? estimate->display_centipercent : soc;
    if (display >= 0) {
        state->target = (int16_t)display;
        state->display = display << 16;
    }
    cw_soc_publish(gauge, &config->cell, 0);
}
