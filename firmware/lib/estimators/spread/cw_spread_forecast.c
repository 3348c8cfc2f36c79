#include "cw_divide.h"
#include "cw_gauge.h"
#include "cw_numbers.h"

#include <string.h>

#define LAST_HOUR (CW_SPREAD_DAY_H - 1)

/* One step of a running mean over that many hours. */
static int32_t toward(int32_t value, int32_t target, int32_t hours) {
    return value + (target - value) / hours;
}

/* The distance of a value from a level, as a fraction of that level in Q12. Both are given in Q8.
 */
CW_SMALL static int32_t departure(int32_t value, int32_t level) {
    const uint32_t whole = (uint32_t)cw_max(level, CW_SPREAD_LEAST_LEVEL << CW_SPREAD_LEVEL_BITS);
    const int32_t size =
        cw_min((int32_t)cw_divide((uint64_t)cw_abs(value - level) * CW_SPREAD_ONE, whole),
               CW_SPREAD_FARTHEST);
    return value > level ? size : -size;
}

/* What is not saved starts as it does in a new gauge. */
CW_SMALL static void start(cw_spread *state, const cw_spread_config *config) {
    state->level = config->level_hours ? state->level : config->level;
    state->error = (int32_t)config->error << CW_SPREAD_LEVEL_BITS;
#if CW_SPREAD_BITS
    for (int i = 0; i < CW_SPREAD_STATES; ++i) {
        state->states[i] =
            (cw_spread_activation)config->feed.state_zero_points[i / config->feed.state_stride];
    }
#endif
}

CW_SMALL static void observe(cw_spread *state, const cw_spread_config *config, int32_t spread,
                             int32_t expected) {
    const int32_t value = spread << CW_SPREAD_LEVEL_BITS, now = state->now;
    if (!state->hours) {
        start(state, config);
    }
    if (expected >= 0) {
        const int32_t error =
            cw_min(cw_abs(departure(value, expected << CW_SPREAD_LEVEL_BITS)), CW_SPREAD_ONE);
        state->error = toward(state->error, error << CW_SPREAD_LEVEL_BITS, CW_SPREAD_ERROR_HOURS);
    }
    state->hours = (uint8_t)cw_min(state->hours + 1, CW_SPREAD_MOST_HOURS);
    state->days[now] = (uint8_t)cw_min(state->days[now] + 1, CW_SPREAD_MOST_DAYS);
    state->recent_level =
        toward(state->recent_level, value, cw_min(state->hours, CW_SPREAD_RECENT_HOURS));
    if (config->level_hours) {
        state->level = toward(state->level, value, cw_min(state->hours, config->level_hours));
    }
    state->last = departure(value, state->level);
    state->recent = departure(state->recent_level, state->level);
    state->usual =
        toward(state->day[now], cw_min(state->last, CW_SPREAD_WIDEST), state->days[now] + 1);
    state->day[now] = (int16_t)state->usual;
}

/* The state is the forecast itself. An hour that was not observed brings no innovation. */
static void step_arma(int32_t *ahead, const cw_spread_config *config, int32_t innovation) {
    int64_t total = CW_SPREAD_ONE / 2;
    for (int h = 0; h < CW_SPREAD_HORIZONS - 1; ++h) {
        const int32_t added =
            (int32_t)(((int64_t)innovation * config->arma.response[h] + CW_SPREAD_ONE / 2) >>
                      CW_SPREAD_DEPARTURE_BITS);
        ahead[h] = cw_clip(ahead[h + 1] + added, -CW_SPREAD_FARTHEST, CW_SPREAD_FARTHEST);
        total += (int64_t)ahead[h] * config->arma.lags[CW_SPREAD_HORIZONS - 2 - h];
    }
    ahead[CW_SPREAD_HORIZONS - 1] = cw_clip((int32_t)(total >> CW_SPREAD_DEPARTURE_BITS),
                                            -CW_SPREAD_FARTHEST, CW_SPREAD_FARTHEST);
}

#if CW_SPREAD_BITS
typedef union {
    cw_spread_activation values[CW_SPREAD_HORIZONS + CW_SPREAD_STATES];
    uint32_t alignment;
} packed;

CW_SMALL static cw_spread_activation feature(int32_t value, int32_t gain) {
    const int32_t scaled = (int32_t)cw_clip_long(((int64_t)value * gain) >> CW_SPREAD_GAIN_BITS,
                                                 -CW_SPREAD_FEATURE_LIMIT, CW_SPREAD_FEATURE_LIMIT);
    return (cw_spread_activation)(CW_SPREAD_BITS == 8
                                      ? (scaled + (1 << (CW_SPREAD_INT8_SHIFT - 1))) >>
                                            CW_SPREAD_INT8_SHIFT
                                      : scaled);
}

static void step_network(cw_spread *state, const cw_spread_config *config, int32_t load,
                         int32_t centre_mV, packed *output) {
    const cw_spread_feed *feed = &config->feed;
    const int32_t age_h = CW_SPREAD_STALE_H - state->fresh_h;
    packed input;
    input.values[0] = feature(state->last, feed->spread_gain);
    input.values[1] = feature(age_h > 0, (int32_t)CW_SPREAD_ONE << CW_SPREAD_GAIN_BITS);
    input.values[2] = feature(age_h, (int32_t)CW_SPREAD_AGE_FEATURE_PER_H << CW_SPREAD_GAIN_BITS);
    input.values[3] = feature(load, feed->load_gain);
    input.values[4] = feature(centre_mV ? centre_mV - feed->centre_mV : 0, feed->centre_gain);
    input.values[5] =
        feature(state->day[(state->now + LAST_HOUR) % CW_SPREAD_DAY_H], feed->spread_gain);
    input.values[6] = feature(state->day[state->now], feed->spread_gain);
    memcpy(input.values + feed->inputs + 1, state->states, sizeof state->states);
#if CW_SPREAD_BITS == 8
    config->forecaster.int8(input.values, output->values);
#else
    config->forecaster.int16(input.values, output->values);
#endif
    memcpy(state->states, output->values + CW_SPREAD_HORIZONS, sizeof state->states);
}
#endif

static int16_t bounded(int32_t spread) {
    return (int16_t)cw_clip(spread, 0, CW_SPREAD_WIDEST);
}

/* How far an end of the interval lies from the forecast, for one running error of `width`. */
static inline int32_t reach(int64_t width, int16_t end) {
    return (int32_t)((width * end + (INT32_C(1) << (CW_SPREAD_REACH_BITS - 1))) >>
                     CW_SPREAD_REACH_BITS);
}

CW_SMALL static void publish(cw_gauge *gauge, const cw_spread_config *config, int32_t load,
                             int32_t centre_mV) {
    cw_spread *state = &gauge->spread;
    cw_estimate *estimate = &gauge->estimate;
    const int32_t scale = cw_max(state->level, CW_SPREAD_LEAST_LEVEL << CW_SPREAD_LEVEL_BITS);
    step_arma(state->ahead, config,
              state->fresh_h == CW_SPREAD_STALE_H ? state->last - state->ahead[0] : 0);
#if CW_SPREAD_BITS
    packed network;
    step_network(state, config, load, centre_mV, &network);
#else
    (void)load;
    (void)centre_mV;
#endif
    /* In a gap, only the last of its hours is ever seen. */
    if (state->fresh_h < CW_SPREAD_STALE_H && state->into_s > 2 * CW_SPREAD_HOUR_S) {
        return;
    }
    for (int h = 0, slot = state->now; h < CW_SPREAD_HORIZONS;
         ++h, slot = slot < LAST_HOUR ? slot + 1 : 0) {
        const int16_t *weights = config->weights[h];
        const int32_t day = state->day[slot];
        int32_t total =
            weights[CW_MEMBER_LAST] * state->last + weights[CW_MEMBER_RECENT] * state->recent +
            weights[CW_MEMBER_TIME_OF_DAY] * day +
            weights[CW_MEMBER_TIME_OF_DAY_AND_LAST] * (day + state->last - state->usual) +
            weights[CW_MEMBER_ARMA] * state->ahead[h];
#if CW_SPREAD_BITS
        const int64_t counts = (int32_t)network.values[h] - config->feed.output_zero_point;
        total +=
            weights[CW_MEMBER_NETWORK] *
            cw_clip((int32_t)((counts * config->feed.output_gain) >> CW_SPREAD_OUTPUT_GAIN_BITS),
                    -CW_SPREAD_FARTHEST, CW_SPREAD_FARTHEST);
#endif
        const int32_t middle =
            bounded((state->level +
                     (int32_t)(((int64_t)(total >> CW_SPREAD_DEPARTURE_BITS) * scale) >>
                               CW_SPREAD_DEPARTURE_BITS) +
                     (1 << (CW_SPREAD_LEVEL_BITS - 1))) >>
                    CW_SPREAD_LEVEL_BITS);
        const int64_t width =
            (cw_max(middle, CW_SPREAD_LEAST_LEVEL) * (state->error >> CW_SPREAD_LEVEL_BITS)) >>
            (CW_SPREAD_DEPARTURE_BITS - CW_SPREAD_LEVEL_BITS);
        estimate->forecast_100uV[h] = (int16_t)middle;
        estimate->forecast_low_100uV[h] = bounded(middle + reach(width, config->below[h]));
        estimate->forecast_high_100uV[h] = bounded(middle + reach(width, config->above[h]));
    }
}

CW_SMALL static void withhold(cw_estimate *estimate) {
    memset(estimate->forecast_100uV, -1, sizeof estimate->forecast_100uV);
    memset(estimate->forecast_low_100uV, -1, sizeof estimate->forecast_100uV);
    memset(estimate->forecast_high_100uV, -1, sizeof estimate->forecast_100uV);
}

/* The first hour whose forecast, halfway up to the end of its interval, reaches the limit. */
static int32_t first_to_pass(const cw_estimate *estimate, int32_t limit) {
    for (int h = 0; h < CW_SPREAD_HORIZONS; ++h) {
        if ((int32_t)estimate->forecast_100uV[h] + estimate->forecast_high_100uV[h] >= 2 * limit) {
            return h + 1;
        }
    }
    return 0;
}

CW_SMALL static void warn(cw_gauge *gauge, int32_t limit, int32_t passes_h) {
    cw_estimate *estimate = &gauge->estimate;
    const int32_t left_h =
        passes_h ? passes_h : (gauge->spread.standing_h ? CW_SPREAD_HORIZONS : -1);
    const bool is_over = estimate->hourly_spread_100uV >= limit;
    estimate->hours_left = (int16_t)(is_over ? 0 : left_h);
    estimate->spread_warning = is_over ? CW_SPREAD_OVER : (left_h > 0 ? CW_SPREAD_EXPECTED : 0);
}

CW_SMALL void cw_spread_resume(cw_gauge *gauge, const cw_spread_config *config) {
    cw_spread *state = &gauge->spread;
    start(state, config);
    state->recent_level = cw_max(gauge->estimate.hourly_spread_100uV, 0) << CW_SPREAD_LEVEL_BITS;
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
    state->fresh_h = (uint8_t)(spread >= 0 ? CW_SPREAD_STALE_H : cw_max(state->fresh_h - 1, 0));
    state->now = (uint8_t)(state->now < LAST_HOUR ? state->now + 1 : 0);
    if (state->fresh_h) {
        publish(gauge, config, load, centre_mV);
    } else {
        withhold(estimate);
        estimate->warm_up_hours = CW_SPREAD_WARM_HOURS;
    }
    const int32_t passes_h = first_to_pass(estimate, config->limit);
    /* An observed hour that gives such a forecast, or is near the limit itself, raises a warning
     * that stands. */
    const bool is_raised =
        spread >= 0 && (passes_h || 5 * spread >= CW_SPREAD_NEAR_FIFTHS * (int32_t)config->limit);
    state->standing_h =
        (uint8_t)(is_raised ? CW_SPREAD_STANDING_H : cw_max(state->standing_h - 1, 0));
    warn(gauge, config->limit, passes_h);
}
