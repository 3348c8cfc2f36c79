#include "cw_soc_frame.h"

#include "cw_divide.h"

#define FULL_DWELL_MS INT32_C(60000)
#define FULL_SIGMA (POINT / 3)
#define REST_RATE (ONE / 50)
#define REST_AGE_MS INT32_C(300000)
#define LEAST_RATE (ONE / 200)
#define AT_A_LIMIT (CW_SOC_FULL | CW_SOC_EMPTY)

/* What the observer makes of a frame. The logarithms are in Q8. */
typedef struct {
    int32_t soc, variance_log2, sigma_log2;
    int32_t lasting_log2; /* Of the error that the filter cannot average away. */
} finding;

static finding finding_of(const int16_t *outputs, int64_t gain) {
    const finding found = {
        (int32_t)cw_clip_long(ONE / 2 + (outputs[0] * gain >> 10), LOWEST_SOC, HIGHEST_SOC),
        (int32_t)(outputs[1] * gain >> 22) + (32 << 8),
        (int32_t)(outputs[2] * gain >> 23) + (18 << 8),
        (int32_t)(outputs[3] * gain >> 23) + (18 << 8),
    };
    return found;
}

/* Of a Q8 power of at least 8, with straight lines between whole ones. */
static int64_t exp2_of(int32_t power) {
    return (int64_t)(256 + (power & 255)) << ((power >> 8) - 8);
}

static int32_t spread_of(int32_t log2) {
    const int32_t power = cw_clip(log2, 8 << 8, 24 << 8);
    return (256 + (power & 255)) << ((power >> 8) - 8);
}

static int32_t rate_of(const cw_soc *state, const cw_soc_cell *cell, int memory) {
    return (int32_t)((int64_t)state->observer.currents[memory] * cell->rate_gain >>
                     CW_SOC_MEAN_BITS) -
           state->belief.offset;
}

static int32_t offset_uA(const cw_soc *state, const cw_soc_cell *cell) {
    return (int32_t)((int64_t)state->belief.offset * cell->capacity_uAh >> 24);
}

/* Returns CW_SOC_CORRECTED or 0. */
static int measure(cw_soc *state, const cw_soc_config *config, const cw_soc_frame *frame,
                   int flags) {
    const cw_soc_tuning *tuning = &config->tuning;
    cw_soc_belief *belief = &state->belief;
    const finding found = finding_of(frame->outputs, config->output_gain);
    const bool unsure = flags & CW_SOC_OUT_OF_RANGE, unvalidated = flags & CW_SOC_UNVALIDATED;
    const int32_t power = found.variance_log2 + tuning->noise_log2 + 1024 * unsure;
    const int64_t variance = (exp2_of(cw_clip(power, 17 << 8, 48 << 8)) >> 8) *
                             (INT32_C(256) * CW_SOC_FRAME_MS / frame->length_ms);
    const int32_t spread = spread_of(found.sigma_log2 + 256 * unsure);
    const int32_t sigma =
        cw_soc_at_most((int64_t)spread_of(found.lasting_log2 + (unsure ? 256 : 100 * unvalidated)) *
                               tuning->sigma_gain >>
                           8,
                       ONE);
    const int32_t surprise = found.soc - share_of(belief);
    state->dispute = frame->age_ms ? state->dispute + ((surprise - state->dispute) >> 3) : surprise;
    /* A count that has run without a break is given more credit than one that was restored or
     * asleep. */
    const int32_t tolerated = 6 * spread + belief->error + (frame->age_ms ? 8 : 3) * POINT;
    if (state->known && (unsure || cw_abs(state->dispute) <= tolerated)) {
        /* An observer that was never validated here leaves alone a count that it cannot better. */
        if (!unvalidated || sigma <= belief->error || cw_abs(state->dispute) >= sigma) {
            cw_soc_correct(belief, surprise, variance, sigma);
        }
        return 0;
    }
    /* The voltage leaves no doubt that the count is wrong, so it starts again. */
    belief->soc = found.soc * Q20;
    belief->variance = cw_clip_long(variance, 0, CW_SOC_LARGEST_VARIANCE);
    belief->lag = state->dispute = 0;
    belief->error = sigma;
    return state->known ? CW_SOC_CORRECTED : 0;
}

/* A charge has tapered off, or the gauge has woken to find the cell at rest at the top. */
static bool is_full(cw_soc *state, const cw_soc_ends *ends, const cw_soc_frame *frame) {
    const int32_t rate = state->fast_rate;
    const bool tapering = ends->over_full >= 0 && rate > -REST_RATE && rate < ends->tail_rate &&
                          (state->dwell_ms > 0 || rate > ends->tail_rate >> 3);
    const bool found_full =
        frame->age_ms == 0 && ends->over_rested >= 0 && cw_abs(rate) < REST_RATE;
    const int32_t dwell_ms =
        found_full ? FULL_DWELL_MS : (tapering ? state->dwell_ms + frame->length_ms : 0);
    state->dwell_ms = (uint16_t)(frame->stuck ? 0 : cw_min(dwell_ms, FULL_DWELL_MS));
    return state->dwell_ms == FULL_DWELL_MS;
}

/* Returns the flags that the correction adds. */
static int fuse(cw_gauge *gauge, const cw_soc_config *config, const cw_soc_frame *frame,
                int flags) {
    cw_soc *state = &gauge->soc;
    cw_soc_belief *belief = &state->belief;
    const int32_t hours =
        stretched(gauge, &config->cell, (int32_t)((int64_t)state->elapsed_ms * 19089 >> 16));
    const int32_t moved = cw_soc_at_most((int64_t)cw_abs(state->fast_rate) * hours >> 20, ONE);
    const int32_t unseen = (frame->stuck ? 5 * state->elapsed_ms : 0) +
                           (was_counted(gauge) ? 0 : frame->risen * POINT);
    cw_soc_predict(belief, hours, moved,
                   cw_min(state->doubt + miscounted(gauge, moved) + unseen, ONE),
                   config->tuning.offset_variance);
    state->doubt = state->elapsed_ms = 0;
    const cw_soc_ends ends = ends_of(gauge, &config->cell);
    if (is_full(state, &ends, frame)) {
        /* What is still to come is a quarter of an hour of the tail current, or thrice that in an
         * old cell. */
        const int32_t to_come = cw_max(state->fast_rate, 0) >> 2,
                      sigma = FULL_SIGMA + ends.full_sigma;
        const int32_t surprise = ends.full_soc - to_come - share_of(belief);
        belief->variance += (int64_t)surprise * surprise >> 10;
        if (!state->known) {
            belief->variance = CW_SOC_LARGEST_VARIANCE;
        }
        cw_soc_correct(belief, surprise, (int64_t)sigma * sigma >> 8, sigma + 2 * to_come);
        state->dispute = 0;
        return CW_SOC_FULL;
    }
    if (frame->stuck) {
        return CW_SOC_STUCK;
    }
    /* Only the count can take SOC past full. */
    const int64_t ceiling = state->known && belief->soc > ONE * Q20 ? belief->soc : ONE * Q20;
    flags = measure(state, config, frame, flags);
    belief->soc = belief->soc < ceiling ? belief->soc : ceiling;
    return flags;
}

static int32_t bound_of(const cw_soc *state, const cw_soc_tuning *tuning) {
    const int32_t doubt = cw_soc_at_most(cw_soc_offset_doubt(&state->belief) * 95 >> 20, 100000000);
    const int32_t own = centipercent(state->belief.error);
    const int32_t offset = cw_min(
        (int32_t)cw_square_root((uint32_t)doubt) * tuning->offset_gain >> 8, FULL_CENTIPERCENT);
    const int32_t dispute =
        cw_min(centipercent(cw_abs(state->dispute)) * tuning->dispute_gain >> 8, FULL_CENTIPERCENT);
    /* A sensor with a large offset is likely to have other errors. */
    const int32_t sensor =
        cw_min(centipercent(cw_abs(state->belief.offset)) * tuning->sensor_gain >> 8, 400);
    return (int32_t)cw_square_root(
        (uint32_t)(own * own + offset * offset + dispute * dispute + sensor * sensor));
}

/* Usable charge, brought down as the voltage nears the cut-off. Only the real limits give 0 and
 * 100. */
static int32_t display_target(const cw_soc *state, const cw_soc_ends *ends, int32_t top,
                              int32_t soc, int flags) {
    if (flags & AT_A_LIMIT) {
        return flags & CW_SOC_FULL ? FULL_CENTIPERCENT : 0;
    }
    const int32_t shown = state->known ? state->display >> 16 : -1;
    const int32_t usable =
        cw_max(soc - ends->reserve, 0) * FULL_CENTIPERCENT / cw_max(top - ends->reserve, 1000);
    const int32_t target = cw_clip(cw_min(usable, ends->cap), 100, cw_max(9900, shown));
    const bool against_the_current = (target < shown) == (state->fast_rate > LEAST_RATE);
    return shown >= 0 && against_the_current && cw_abs(target - shown) < 500 ? shown : target;
}

static int32_t seconds(int32_t share, int32_t rate) {
    return rate > LEAST_RATE ? (int32_t)cw_divide((uint64_t)cw_max(share, 0) * 3600, (uint32_t)rate)
                             : -1;
}

CW_APART static void correct(cw_gauge *gauge, const cw_soc_config *config,
                             const cw_soc_frame *frame) {
    cw_soc *state = &gauge->soc;
    const cw_soc_cell *cell = &config->cell;
    const int32_t fast_rate = state->fast_rate = rate_of(state, cell, 0),
                  mean_rate = rate_of(state, cell, 2);
    int flags = (int)(gauge->estimate.soc_flags | frame->flags);
    if (cw_abs(mean_rate) > cell->sustained_rate ||
        cw_abs(fast_rate - mean_rate) > cell->changing_rate) {
        flags |= CW_SOC_UNVALIDATED;
    }
    gauge->estimate.soc_flags = (uint16_t)flags;
    flags = fuse(gauge, config, frame, flags);
    gauge->estimate.soc_flags = (uint16_t)(gauge->estimate.soc_flags | (unsigned)flags);
    keep_in_range(&state->belief);
}

CW_SMALL static void conclude(cw_gauge *gauge, const cw_soc_config *config,
                              const cw_soc_frame *frame) {
    cw_soc *state = &gauge->soc;
    const cw_soc_cell *cell = &config->cell;
    const int32_t fast_rate = state->fast_rate, mean_rate = rate_of(state, cell, 2);
    const int32_t pace = stretched(gauge, cell, cw_clip(mean_rate, -30 * ONE, 30 * ONE));
    int flags = (int)gauge->estimate.soc_flags;
    const int32_t share = share_of(&state->belief), soc = centipercent(share);
    const cw_soc_ends ends = ends_of(gauge, cell);
#ifdef CW_HAS_PACK
    if (flags & CW_SOC_FULL) {
        gauge->pack.top = (int16_t)cw_clip(soc, 0, FULL_CENTIPERCENT);
    }
#endif
    if ((HAS_PACK || state->touched) && soc < ends.empty_under && fast_rate < 0 && !frame->stuck) {
        flags |= CW_SOC_EMPTY;
        state->empty_soc = (int16_t)soc;
    } else if (soc - state->empty_soc <= -300 || soc - state->empty_soc >= 200) {
        flags &= ~CW_SOC_EMPTY;
    }
    if (cw_max(cw_abs(fast_rate), cw_abs(mean_rate)) < REST_RATE && frame->age_ms >= REST_AGE_MS) {
        flags |= CW_SOC_REST;
    }
    const int32_t allowance =
        flags & AT_A_LIMIT || (HAS_PACK && ends.cap < state->display >> 16) ? 500 : 50;
    state->target = (int16_t)display_target(state, &ends, top_of(gauge), soc, flags);
    state->display_rate =
        (allowance << 16) / cw_max(frame->length_ms, CW_SOC_FRAME_MS) + (cw_abs(fast_rate) >> 16);
    if (!state->known) {
        state->display = (int32_t)state->target << 16;
    }
    state->settled_bound = (int16_t)bound_of(state, &config->tuning);
    state->frames++;
    state->known = true;
    state->touched = false;
    gauge->estimate.time_to_empty_s = seconds(share - ends.reserve * SHARE_PER_CENTIPERCENT, -pace);
    gauge->estimate.time_to_full_s =
        seconds(ONE - (FULL_CENTIPERCENT - top_of(gauge)) * SHARE_PER_CENTIPERCENT - share, pace);
    gauge->estimate.current_offset_uA = offset_uA(state, cell);
    gauge->estimate.soc_flags = (uint16_t)flags;
}

void cw_soc_end_frame(cw_gauge *gauge, const cw_soc_config *config, int32_t temperature,
                      int32_t passed_ms) {
    cw_soc_frame frame;
    cw_soc_close_frame(&gauge->soc.observer, &config->cell, config->inputs, temperature, &frame);
    config->soc.int16(frame.inputs, frame.outputs);
    correct(gauge, config, &frame);
    conclude(gauge, config, &frame);
    cw_soc_publish(gauge, &config->cell, passed_ms);
}
