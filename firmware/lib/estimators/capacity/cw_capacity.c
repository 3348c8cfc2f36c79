#include "cw_divide.h"
#include "cw_gauge.h"

#define ONE CW_CAPACITY_ONE
#define VOLTAGE_MEMORY_BITS 12
#define LOAD_MEMORY_BITS 16
#define BLIND_MS 30000
#define LEAST_SHARE (3 * ONE / 10)
#define MOST_SHARE (13 * ONE / 10)
#define WORST_SIGMA (8 * ONE / 100)
#define LARGEST_STEP (ONE / 20)
#define LARGEST_SIGMA (ONE / 4)
#define LARGEST_BIAS (ONE / 8)
#define SET_SIGMA (ONE / 50)
#define SENSOR_SHARE (ONE / 100) /* What the current sensor's gain adds to the bound. */
#define UNFAMILIAR_SHARE (ONE / 4)
#define FRESH_DECICYCLES 12
#define MOST_DECICYCLES INT32_C(1000000)
#define PER_CENTIPERCENT INT32_C(6711) /* Q10. */
#define LONGEST_STEP_MS 30000
#define LARGEST (INT32_C(1) << 30)

static int32_t smoothed(int32_t mean, int32_t value, int32_t passed_ms, int bits) {
    return mean +
           (int32_t)((int64_t)(value - mean) * cw_min(passed_ms, INT32_C(1) << bits) >> bits);
}

static int32_t in_uAh(const cw_capacity_ratings *cell, int32_t share) {
    return (int32_t)((int64_t)share * cell->rated_uAh >> 16);
}

/* Returns false for a sample that is of no use. A few of those are bridged. */
static bool look(cw_gauge *gauge, const cw_capacity_config *config, const cw_sample *sample,
                 cw_capacity_view *view) {
    cw_capacity *state = &gauge->capacity;
    const cw_capacity_ratings *cell = &config->cell;
    const int32_t voltage_uV = sample->voltage_uV, current_uA = sample->current_uA;
    int32_t passed_ms = state->skipped_ms;
    if (gauge->estimate.clock_flags) {
        state->running = false;
        state->away_s = state->away_s < 0 ? -1 : cw_clock_away_s(gauge);
    } else {
        passed_ms += (int32_t)gauge->clock.interval_ms;
    }
    const bool bad_current = current_uA > cell->largest_uA || current_uA < -cell->largest_uA;
    if (bad_current || voltage_uV < cell->lowest_uV || voltage_uV > cell->highest_uV) {
        if ((bad_current && cw_is_present(current_uA)) || passed_ms > BLIND_MS) {
            state->running = false;
            state->away_s = -1;
        }
        state->skipped_ms = (uint16_t)cw_min(passed_ms, BLIND_MS);
        return false;
    }

    cw_capacity_moment *now = &view->now;
    now->charge_uAh = gauge->estimate.charge_uAh;
    now->raw_uV = now->voltage_uV = voltage_uV;
    now->current_uA = now->load_uA = current_uA;
    if (state->running) {
        now->voltage_uV =
            smoothed(state->before.voltage_uV, voltage_uV, passed_ms, VOLTAGE_MEMORY_BITS);
        now->load_uA = smoothed(state->before.load_uA, current_uA, passed_ms, LOAD_MEMORY_BITS);
    }
    view->before = &state->before;
    view->passed_ms = passed_ms;
    view->mdegC = sample->temperature_mdegC;
    view->away_s = state->away_s;
    view->broken = !state->running;
    view->resting = cw_capacity_is_rest(cell, current_uA);
    view->unfamiliar =
        cw_abs(now->load_uA) > config->seen.heaviest_uA ||
        cw_capacity_is_outside(view->mdegC, config->seen.coldest_mdegC, config->seen.hottest_mdegC);
#ifdef CW_HAS_PACK
    view->top = cw_pack_at_top(&gauge->pack) * PER_CENTIPERCENT >> 10;
    /* The cell's own empty voltage is surer, so a pack that can reach it waits for that. */
    view->bottom = gauge->pack.settings.cutoff_uV >= cell->empty_uV
                       ? cw_pack_at_bottom(&gauge->pack) * PER_CENTIPERCENT >> 10
                       : 0;
#endif
    state->running = true;
    state->away_s = state->skipped_ms = 0;
    return true;
}

/* From a step of at least C/4, in the upper half of the voltage range, where it depends least on
 * SOC. */
static void follow_resistance(int32_t *known_uOhm, const cw_capacity_ratings *cell,
                              const cw_capacity_view *view) {
    const int32_t change_uA = view->now.current_uA - view->before->current_uA;
    const int32_t change_uV = view->now.raw_uV - view->before->raw_uV;
    if (cw_abs(change_uA) < cell->rated_uAh >> 2 || view->passed_ms > LONGEST_STEP_MS ||
        (change_uV > 0) != (change_uA > 0) ||
        cw_min(view->now.raw_uV, view->before->raw_uV) <
            cell->empty_uV + ((cell->full_uV - cell->empty_uV) >> 1)) {
        return;
    }
    const uint64_t exact =
        cw_divide((uint64_t)cw_abs(change_uV) * 1000000, (uint32_t)cw_abs(change_uA));
    const int32_t reading = (int32_t)cw_clip_long((int64_t)exact, 1, LARGEST), known = *known_uOhm;
    *known_uOhm = known <= 0
                      ? reading
                      : known + ((cw_clip(reading - known, -known - 16, known + 16) + 4) >> 3);
}

static void count_cycles(cw_gauge *gauge, const cw_capacity_config *config,
                         const cw_capacity_view *view) {
    cw_capacity *state = &gauge->capacity;
    state->drawn_uAh +=
        (int32_t)cw_clip_long(view->before->charge_uAh - view->now.charge_uAh, 0, state->tenth_uAh);
    if (state->drawn_uAh >= state->tenth_uAh) {
        state->drawn_uAh -= state->tenth_uAh;
        state->sigma = cw_min(state->sigma + config->seen.drift, LARGEST_SIGMA);
        gauge->estimate.decicycles = cw_min(gauge->estimate.decicycles + 1, MOST_DECICYCLES);
        for (int k = 0; k < CW_CAPACITY_MOST_WINDOWS; ++k) {
            state->fresh[k] = (uint8_t)cw_max(state->fresh[k] - 1, 0);
        }
    }
}

/* Works out all that follows from the share and from the capacity that stands for it. */
static void adopt(cw_gauge *gauge, const cw_capacity_ratings *cell, int32_t capacity_uAh) {
    cw_capacity *state = &gauge->capacity;
    const bool known = state->share != 0;
    gauge->estimate.capacity_uAh = known ? capacity_uAh : -1;
    gauge->estimate.health_centipercent = (int16_t)(known ? state->share * 10000 >> 16 : -1);
    state->per_uAh = known ? (int32_t)cw_divide_long(UINT64_C(1) << 44, (uint32_t)capacity_uAh) : 0;
    state->tenth_uAh = (known ? capacity_uAh : cell->rated_uAh) / 10;
}

static void publish_bound(cw_gauge *gauge, const cw_capacity_ratings *cell) {
    const int32_t bound =
        (5 * gauge->capacity.sigma >> 1) + SENSOR_SHARE +
        (gauge->estimate.capacity_flags & CW_CAPACITY_UNFAMILIAR ? UNFAMILIAR_SHARE : 0);
    gauge->estimate.capacity_bound_uAh = gauge->capacity.share ? in_uAh(cell, bound) : -1;
}

/* Returns false for a reading that says too little, or that no cell could give. Readings of one
 * cell share their errors, so the sigmas are averaged as the values are. */
static bool blend(cw_gauge *gauge, const cw_capacity_ratings *cell, int32_t reading,
                  int32_t doubt) {
    cw_capacity *state = &gauge->capacity;
    const int32_t sigma = state->sigma;
    if (doubt > WORST_SIGMA || reading < LEAST_SHARE || reading > MOST_SHARE) {
        return false;
    }
    if (!state->share ||
        (state->unchecked && cw_abs(reading - state->share) > 2 * (sigma + doubt))) {
        state->share = reading;
        state->sigma = doubt;
    } else {
        const int64_t gain = cw_ratio(sigma * sigma, sigma * sigma + doubt * doubt);
        state->share +=
            cw_clip((int32_t)((reading - state->share) * gain >> 30), -LARGEST_STEP, LARGEST_STEP);
        state->sigma = cw_clip(cw_max(sigma + (int32_t)((doubt - sigma) * gain >> 30),
                                      cw_abs(reading - state->share) >> 1),
                               1, LARGEST_SIGMA);
    }
    state->unchecked = false;
    adopt(gauge, cell, in_uAh(cell, state->share));
    return true;
}

/* A sure count shows how far each window that was read in the same cycle was out. */
static void calibrate(cw_capacity *state, const cw_capacity_config *config,
                      cw_capacity_reading count) {
    for (int k = 0; k < CW_CAPACITY_MOST_WINDOWS; ++k) {
        if (state->fresh[k] && count.sigma <= WORST_SIGMA / 4) {
            const int32_t missed = count.share - state->last[k] - state->biases[k];
            state->biases[k] =
                (int16_t)cw_clip(state->biases[k] + (missed >> 2), -LARGEST_BIAS, LARGEST_BIAS);
        }
        state->fresh[k] = 0;
    }
    state->windows_id = config->windows_id;
}

void cw_capacity_update(cw_gauge *gauge, const cw_capacity_config *config,
                        const cw_sample *sample) {
    cw_capacity *state = &gauge->capacity;
    const cw_capacity_ratings *cell = &config->cell;
    cw_capacity_view view;
    if (!look(gauge, config, sample, &view)) {
        gauge->estimate.capacity_flags &= CW_CAPACITY_UNFAMILIAR;
        return;
    }
    int flags = view.unfamiliar ? CW_CAPACITY_UNFAMILIAR : 0;
    if (view.broken) {
        /* Found at work after a break, the cell has a past that the gauge did not see. */
        state->unchecked = state->unchecked || !view.resting;
        state->tenth_uAh = state->tenth_uAh ? state->tenth_uAh : cell->rated_uAh / 10;
    } else {
        if (!view.unfamiliar) {
            follow_resistance(&gauge->estimate.resistance_uOhm, cell, &view);
        }
        if (view.now.current_uA < 0 && !view.resting) {
            count_cycles(gauge, config, &view);
        }
    }

    cw_capacity_passage *passage = &state->passage;
    if (cw_capacity_pass(passage, cell, config->windows, config->window_count, &view) &&
        blend(gauge, cell, passage->so_far.share + state->biases[passage->window],
              passage->so_far.sigma)) {
        state->last[passage->window] = passage->so_far.share;
        state->fresh[passage->window] = FRESH_DECICYCLES;
        flags |= CW_CAPACITY_FROM_WINDOW;
    }
    const cw_capacity_reading count = cw_capacity_count(&state->points, config, &view);
    if (count.sigma && blend(gauge, cell, count.share, count.sigma)) {
        calibrate(state, config, count);
        flags |= CW_CAPACITY_FROM_COUNT;
    }
    state->before = view.now;
    gauge->estimate.capacity_flags = (uint8_t)flags;
    publish_bound(gauge, cell);
}

static int32_t credible_uAh(const cw_capacity_ratings *cell, int32_t capacity_uAh) {
    return cw_clip(capacity_uAh, in_uAh(cell, LEAST_SHARE), in_uAh(cell, MOST_SHARE));
}

static bool is_bias(int32_t tag) {
    return tag >= CW_TAG_WINDOW_BIAS_0 && tag < CW_TAG_WINDOW_BIAS_0 + CW_CAPACITY_MOST_WINDOWS;
}

bool cw_capacity_accepts(const cw_gauge *gauge, const cw_capacity_config *config, int32_t tag,
                         int32_t value) {
    if (tag == CW_TAG_CAPACITY_UAH) {
        return value == -1 || value == credible_uAh(&config->cell, value);
    }
    if (tag == CW_TAG_CAPACITY_SIGMA) {
        return gauge->capacity.share != 0;
    }
    return !is_bias(tag) || tag < CW_TAG_WINDOW_BIAS_0 + config->window_count;
}

CW_SMALL void cw_capacity_changed(cw_gauge *gauge, const cw_capacity_config *config, int32_t tag) {
    cw_capacity *state = &gauge->capacity;
    const cw_capacity_ratings *cell = &config->cell;
    const bool restored = tag == 0;
    if (restored || tag == CW_TAG_CHARGE_UAH) {
        /* The counter has jumped, so nothing that was being counted holds. */
        state->running = false;
        state->away_s = -1;
        state->points.held.sigma = 0;
    }
    if (restored || tag == CW_TAG_CAPACITY_UAH) {
        const int32_t given_uAh = gauge->estimate.capacity_uAh;
        const int32_t capacity_uAh = credible_uAh(cell, given_uAh);
        state->share = given_uAh > 0 ? cw_capacity_share(cell, capacity_uAh) : 0;
        state->sigma = restored ? state->sigma : SET_SIGMA;
        state->unchecked = true;
        adopt(gauge, cell, capacity_uAh);
    }
    if (is_bias(tag)) {
        state->windows_id = config->windows_id;
    } else if ((restored || tag == CW_TAG_WINDOWS_ID) && state->windows_id != config->windows_id) {
        for (int k = 0; k < CW_CAPACITY_MOST_WINDOWS; ++k) {
            state->biases[k] = 0;
        }
    }
    publish_bound(gauge, cell);
}
