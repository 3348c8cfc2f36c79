#include "cw_divide.h"
#include "cw_gauge.h"
#include "cw_numbers.h"

#include <string.h>

#define ONE 4096
#define FARTHEST (32 * ONE)
#define LEAST_LEVEL 5
#define STALE_H 48
#define RECENT_HOURS 4
#define MOST_DAYS 32
#define ERROR_HOURS 48
#define WARM_HOURS 6
#define STANDING_H 120
#define FEATURE_LIMIT (4 * ONE - 128)
#define HORIZONS CW_SPREAD_HORIZONS

static int32_t toward(int32_t value, int32_t target, int32_t hours) {
    return value + (target - value) / hours;
}

/* Both are in Q8. */
CW_SMALL static int32_t departure(int32_t value, int32_t level) {
    const uint32_t whole = (uint32_t)cw_max(level, LEAST_LEVEL << 8);
    const int32_t size =
        cw_min((int32_t)cw_divide((uint64_t)cw_abs(value - level) * ONE, whole), FARTHEST);
    return value > level ? size : -size;
}

/* What is not saved starts as it does in a new gauge. */
CW_SMALL static void start(cw_spread *state, const cw_spread_config *config) {
    state->level = config->level_hours ? state->level : config->level;
    state->error = config->error << 8;
#if CW_SPREAD_BITS
    for (int i = 0; i < CW_SPREAD_STATES; ++i) {
        state->states[i] =
            (cw_spread_activation)config->feed.state_zero_points[i / config->feed.state_stride];
    }
#endif
}

CW_SMALL static void observe(cw_spread *state, const cw_spread_config *config, int32_t spread,
                             int32_t expected) {
    const int32_t value = spread << 8, now = state->now;
    if (!state->hours) {
        start(state, config);
    }
    if (expected >= 0) {
        const int32_t error = cw_min(cw_abs(departure(value, expected << 8)), ONE);
        state->error = toward(state->error, error << 8, ERROR_HOURS);
    }
    state->hours = (uint8_t)cw_min(state->hours + 1, UINT8_MAX);
    state->days[now] = (uint8_t)cw_min(state->days[now] + 1, MOST_DAYS);
    state->recent_level = toward(state->recent_level, value, cw_min(state->hours, RECENT_HOURS));
    if (config->level_hours) {
        state->level = toward(state->level, value, cw_min(state->hours, config->level_hours));
    }
    state->last = departure(value, state->level);
    state->recent = departure(state->recent_level, state->level);
    state->usual = toward(state->day[now], cw_min(state->last, INT16_MAX), state->days[now] + 1);
    state->day[now] = (int16_t)state->usual;
}

/* The state is the forecast itself. An hour that was not observed brings no surprise. */
static void step_arma(int32_t *ahead, const cw_spread_config *config, int32_t surprise) {
    int64_t total = ONE / 2;
    for (int h = 0; h < HORIZONS - 1; ++h) {
        const int32_t added =
            (int32_t)(((int64_t)surprise * config->arma.response[h] + ONE / 2) >> 12);
        ahead[h] = cw_clip(ahead[h + 1] + added, -FARTHEST, FARTHEST);
        total += (int64_t)ahead[h] * config->arma.lags[HORIZONS - 2 - h];
    }
    ahead[HORIZONS - 1] = cw_clip((int32_t)(total >> 12), -FARTHEST, FARTHEST);
}

#if CW_SPREAD_BITS
typedef union {
    cw_spread_activation values[HORIZONS + CW_SPREAD_STATES];
    uint32_t alignment;
} packed;

CW_SMALL static cw_spread_activation feature(int32_t value, int32_t gain) {
    const int32_t scaled =
        (int32_t)cw_clip_long((int64_t)value * gain >> 8, -FEATURE_LIMIT, FEATURE_LIMIT);
    return (cw_spread_activation)(CW_SPREAD_BITS == 8 ? (scaled + 64) >> 7 : scaled);
}

static void step_network(cw_spread *state, const cw_spread_config *config, int32_t load,
                         int32_t centre_mV, packed *output) {
    const cw_spread_feed *feed = &config->feed;
    const int32_t age_h = STALE_H - state->fresh_h;
    packed input;
    input.values[0] = feature(state->last, feed->spread_gain);
    input.values[1] = feature(age_h > 0, ONE << 8);
    input.values[2] = feature(age_h, ONE << 4);
    input.values[3] = feature(load, feed->load_gain);
    input.values[4] = feature(centre_mV ? centre_mV - feed->centre_mV : 0, feed->centre_gain);
    input.values[5] = feature(state->day[(state->now + 23) % 24], feed->spread_gain);
    input.values[6] = feature(state->day[state->now], feed->spread_gain);
    memcpy(input.values + feed->inputs + 1, state->states, sizeof state->states);
#if CW_SPREAD_BITS == 8
    config->forecaster.int8(input.values, output->values);
#else
    config->forecaster.int16(input.values, output->values);
#endif
    memcpy(state->states, output->values + HORIZONS, sizeof state->states);
}
#endif

static int16_t bounded(int32_t spread) {
    return (int16_t)cw_clip(spread, 0, INT16_MAX);
}

CW_SMALL static void publish(cw_gauge *gauge, const cw_spread_config *config, int32_t load,
                             int32_t centre_mV) {
    cw_spread *state = &gauge->spread;
    cw_estimate *estimate = &gauge->estimate;
    const int32_t scale = cw_max(state->level, LEAST_LEVEL << 8);
    step_arma(state->ahead, config, state->fresh_h == STALE_H ? state->last - state->ahead[0] : 0);
#if CW_SPREAD_BITS
    packed network;
    step_network(state, config, load, centre_mV, &network);
#else
    (void)load;
    (void)centre_mV;
#endif
    /* In a gap, only the last of its hours is ever seen. */
    if (state->fresh_h < STALE_H && state->into_s > 2 * 3600) {
        return;
    }
    for (int h = 0, slot = state->now; h < HORIZONS; ++h, slot = slot < 23 ? slot + 1 : 0) {
        const int16_t *weights = config->weights[h];
        const int32_t day = state->day[slot];
        int32_t total = weights[0] * state->last + weights[1] * state->recent + weights[2] * day +
                        weights[3] * (day + state->last - state->usual) +
                        weights[4] * state->ahead[h];
#if CW_SPREAD_BITS
        const int64_t counts = network.values[h] - config->feed.output_zero_point;
        total += weights[5] *
                 cw_clip((int32_t)(counts * config->feed.output_gain >> 16), -FARTHEST, FARTHEST);
#endif
        const int32_t middle =
            bounded((state->level + (int32_t)((int64_t)(total >> 12) * scale >> 12) + 128) >> 8);
        const int64_t width = cw_max(middle, LEAST_LEVEL) * (state->error >> 8) >> 4;
        estimate->forecast_100uV[h] = (int16_t)middle;
        estimate->forecast_low_100uV[h] =
            bounded(middle + (int32_t)((width * config->below[h] + 32768) >> 16));
        estimate->forecast_high_100uV[h] =
            bounded(middle + (int32_t)((width * config->above[h] + 32768) >> 16));
    }
}

CW_SMALL static void withhold(cw_estimate *estimate) {
    memset(estimate->forecast_100uV, -1, sizeof estimate->forecast_100uV);
    memset(estimate->forecast_low_100uV, -1, sizeof estimate->forecast_100uV);
    memset(estimate->forecast_high_100uV, -1, sizeof estimate->forecast_100uV);
}

/* The first hour whose forecast, halfway up to the end of its interval, reaches the limit. */
static int32_t first_to_pass(const cw_estimate *estimate, int32_t limit) {
    for (int h = 0; h < HORIZONS; ++h) {
        if (estimate->forecast_100uV[h] + estimate->forecast_high_100uV[h] >= 2 * limit) {
            return h + 1;
        }
    }
    return 0;
}

CW_SMALL static void warn(cw_gauge *gauge, int32_t limit, int32_t passes_h) {
    cw_estimate *estimate = &gauge->estimate;
    const int32_t left_h = passes_h ? passes_h : (gauge->spread.standing_h ? HORIZONS : -1);
    const bool is_over = estimate->hourly_spread_100uV >= limit;
    estimate->hours_left = (int16_t)(is_over ? 0 : left_h);
    estimate->spread_warning = is_over ? CW_SPREAD_OVER : (left_h > 0 ? CW_SPREAD_EXPECTED : 0);
}

CW_SMALL void cw_spread_resume(cw_gauge *gauge, const cw_spread_config *config) {
    cw_spread *state = &gauge->spread;
    start(state, config);
    state->recent_level = cw_max(gauge->estimate.hourly_spread_100uV, 0) << 8;
    state->last = state->recent = departure(state->recent_level, state->level);
    if (state->fresh_h) {
        publish(gauge, config, 0, 0);
    } else {
        withhold(&gauge->estimate);
    }
    warn(gauge, config->limit, 0);
}

CW_SMALL void cw_spread_forecast(cw_gauge *gauge, const cw_spread_config *config, int32_t spread,
                                 int32_t load, int32_t centre_mV) {
    cw_spread *state = &gauge->spread;
    cw_estimate *estimate = &gauge->estimate;
    if (spread >= 0) {
        observe(state, config, spread, estimate->forecast_100uV[0]);
        estimate->hourly_spread_100uV = (int16_t)spread;
        estimate->warm_up_hours = (uint8_t)cw_max(estimate->warm_up_hours - 1, 0);
    }
    state->fresh_h = (uint8_t)(spread >= 0 ? STALE_H : cw_max(state->fresh_h - 1, 0));
    state->now = (uint8_t)(state->now < 23 ? state->now + 1 : 0);
    if (state->fresh_h) {
        publish(gauge, config, load, centre_mV);
    } else {
        withhold(estimate);
        estimate->warm_up_hours = WARM_HOURS;
    }
    /* A warning that an observed hour brings on stands for five days, as the like may come on any.
     */
    const int32_t passes_h = first_to_pass(estimate, config->limit);
    const bool is_raised = spread >= 0 && (passes_h || 5 * spread >= 4 * config->limit);
    state->standing_h = (uint8_t)(is_raised ? STANDING_H : cw_max(state->standing_h - 1, 0));
    warn(gauge, config->limit, passes_h);
}
