#include "cw_qgan_parts.h"

#define FRAME_MS 1000
#define REFRESH_MS 4000
#define DAY_MS 86400000
#define AT_REST ((1L << 20) / 50)
#define PARKED_MS 30000
#define PRIOR_MS 60000
#define RECALLED_MS 600000
#define FIRST_DOUBT_UV 100000
#define SETTLED_UV 5000
#define RESTORED_KNOWLEDGE (INT64_C(1) << 33) /* That of some minutes of readings. */

static void start(cw_qgan *state, const cw_qgan_config *config) {
    for (int k = 0; k < CW_QGAN_LAGS; ++k) {
        state->missed[k] = 1L << 16;
    }
    state->means[0] = config->usual_rates[0];
    state->means[1] = config->usual_rates[1];
    state->waited_ms = FRAME_MS;
    state->since_ms = REFRESH_MS;
    state->is_broken = true;
    state->soc = state->knowledge ? state->soc : CW_QGAN_FULL / 2;
    state->doubt_uV = FIRST_DOUBT_UV;
}

/* A gauge that starts under load has missed its past. Each lag's share of that is taken to have
 * been at the mean rate since, which starts from training's. One that starts with half a minute of
 * rest has missed nothing. */
static void follow(cw_qgan *state, int32_t rate) {
    static const int32_t lags_ms[] = {CW_QGAN_QUICK_MS, 12000, 60000, 300000, 1500000, 60000};
    const int32_t waited_ms = state->waited_ms;
    state->age_ms = cw_min(state->age_ms + waited_ms, RECALLED_MS);
    state->was_loaded |= cw_abs(rate) > AT_REST;
    const bool was_parked = !state->was_loaded && state->age_ms >= PARKED_MS;
    const int32_t mean_gain = cw_share(waited_ms, cw_min(state->age_ms + PRIOR_MS, RECALLED_MS));
    state->means[0] = cw_mix(state->means[0], rate, mean_gain);
    state->means[1] = cw_mix(state->means[1], cw_abs(rate), mean_gain);
    for (int k = 0; k < CW_QGAN_LAGS; ++k) {
        const int32_t gain = cw_lag_gain(waited_ms, lags_ms[k]), is_size = k == CW_QGAN_LAGS - 1;
        const int32_t target = is_size ? cw_abs(rate) : rate;
        state->seen[k] =
            cw_mix(state->seen[k], state->is_broken && state->has_started ? 0 : target, gain);
        state->missed[k] =
            was_parked ? 0 : (int32_t)((int64_t)state->missed[k] * (65536 - gain) >> 16);
        const int64_t recalled = (int64_t)state->means[is_size] * state->missed[k] >> 16;
        state->now.lags[k] = state->seen[k] + (state->was_loaded ? (int32_t)recalled : 0);
    }
    state->since_ms += waited_ms;
    if (state->since_ms >= REFRESH_MS) {
        state->since_ms = 0;
        state->refreshed = state->now;
        state->knot = -1;
    }
}

CW_APART static void take_frame(cw_gauge *gauge, const cw_qgan_config *config,
                                const cw_sample *sample) {
    cw_qgan *state = &gauge->qgan;
    cw_estimate *estimate = &gauge->estimate;
    const int32_t rate = cw_qgan_rate(config, sample->current_uA),
                  mdegC = sample->temperature_mdegC;
    const int64_t counted_uAh = state->is_broken ? 0 : estimate->charge_uAh - state->counted_uAh;
    const int32_t before_uV = state->model_uV;
    state->now.mdegC = mdegC;
    state->voltage_uV = sample->voltage_uV;
    follow(state, rate);
    cw_qgan_invert(state, config, rate, (int32_t)cw_clip_long(counted_uAh, -(1L << 30), 1L << 30));
    cw_qgan_limit(gauge, config, sample, true, state->model_uV - before_uV);
    state->has_started = true;
    state->is_broken = false;
    state->waited_ms = 0;
    state->counted_uAh = estimate->charge_uAh;

    const bool knows_temperature = config->coldest_mdegC <= config->hottest_mdegC;
    const bool is_outside =
        cw_abs(sample->current_uA) > config->seen_uA ||
        (knows_temperature && (mdegC < config->coldest_mdegC || mdegC > config->hottest_mdegC));
    estimate->soc_centipercent = (int16_t)(((int64_t)state->soc * 10000 + CW_QGAN_FULL / 2) >> 30);
    estimate->soc_flags =
        (uint8_t)((is_outside ? CW_SOC_OUT_OF_RANGE : 0) |
                  (state->doubt_uV > SETTLED_UV ? CW_SOC_SETTLING : 0) |
                  (state->misfit > config->most_misfit ? CW_SOC_UNLIKE_ITSELF : 0));
    estimate->model_uV = cw_max(state->model_uV, 0);
    estimate->ahead_uV = cw_qgan_ahead_uV(gauge, sample->current_uA);
}

void cw_qgan_update(cw_gauge *gauge, const cw_qgan_config *config, const cw_sample *sample) {
    cw_qgan *state = &gauge->qgan;
    cw_estimate *estimate = &gauge->estimate;
    const int32_t current_uA = sample->current_uA, voltage_uV = sample->voltage_uV;
    const bool has_current = current_uA >= -config->largest_uA && current_uA <= config->largest_uA;
    if (state->has_started) {
        state->waited_ms = cw_min(state->waited_ms + cw_clock_elapsed_ms(gauge, DAY_MS), DAY_MS);
        /* The counter takes an impossible current at its word. */
        state->is_broken |= estimate->clock_flags || (!has_current && cw_is_present(current_uA));
    } else {
        start(state, config);
    }
    estimate->soc_flags &= (uint8_t)~CW_SOC_HELD;
    if (!has_current || voltage_uV < config->lowest_uV || voltage_uV > config->highest_uV) {
        estimate->soc_flags |= CW_SOC_HELD;
        estimate->charge_limit_uA = estimate->discharge_limit_uA = 0;
    } else if (state->waited_ms >= FRAME_MS) {
        take_frame(gauge, config, sample);
    } else {
        cw_qgan_limit(gauge, config, sample, false, 0);
    }
}

void cw_qgan_changed(cw_gauge *gauge, const cw_qgan_config *config, int32_t tag) {
    const int32_t centipercent = gauge->estimate.soc_centipercent;
    (void)config;
    if (tag == 0 || tag == CW_TAG_CHARGE_UAH) {
        /* A jump of the coulomb count is no charge. */
        gauge->qgan.counted_uAh = gauge->estimate.charge_uAh;
    }
    if (tag == 0 || tag == CW_TAG_SOC_CENTIPERCENT) {
        gauge->qgan.soc = cw_max(centipercent, 0) * (CW_QGAN_FULL / 10000);
        gauge->qgan.knowledge = centipercent < 0 ? 0 : RESTORED_KNOWLEDGE;
    }
}
