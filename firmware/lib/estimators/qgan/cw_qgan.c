#include "cw_qgan_parts.h"

static void start(cw_qgan *state, const cw_qgan_config *config) {
    for (int k = 0; k < CW_QGAN_LAGS; ++k) {
        state->missed[k] = CW_QGAN_WHOLE_GAIN;
    }
    state->means[0] = config->usual_rates[0];
    state->means[1] = config->usual_rates[1];
    state->waited_ms = CW_QGAN_FRAME_MS;
    state->since_ms = CW_QGAN_REFRESH_MS;
    state->is_broken = true;
    state->soc = state->knowledge ? state->soc : CW_QGAN_FULL / 2;
    state->doubt_uV = CW_QGAN_START_SIGMA_UV;
}

/* A gauge that starts under load has missed its past. Each lag's part from then is taken to have
 * been at the mean C-rate since, which starts from training's. One that starts with half a minute
 * of rest has missed nothing. */
static void follow(cw_qgan *state, int32_t c_rate) {
    static const int32_t lags_ms[] = CW_QGAN_LAGS_MS;
    const int32_t waited_ms = state->waited_ms;
    state->age_ms = cw_min(state->age_ms + waited_ms, CW_QGAN_RECALLED_MS);
    state->was_loaded |= cw_abs(c_rate) > CW_QGAN_REST_C_RATE;
    const bool was_parked = !state->was_loaded && state->age_ms >= CW_QGAN_PARKED_MS;
    const int32_t mean_gain =
        cw_share(waited_ms, cw_min(state->age_ms + CW_QGAN_PRIOR_MS, CW_QGAN_RECALLED_MS));
    state->means[0] = cw_mix(state->means[0], c_rate, mean_gain);
    state->means[1] = cw_mix(state->means[1], cw_abs(c_rate), mean_gain);
    for (int k = 0; k < CW_QGAN_LAGS; ++k) {
        const int32_t gain = cw_lag_gain(waited_ms, lags_ms[k]), is_size = k == CW_QGAN_LAGS - 1;
        const int32_t target = is_size ? cw_abs(c_rate) : c_rate;
        state->seen[k] =
            cw_mix(state->seen[k], state->is_broken && state->has_started ? 0 : target, gain);
        state->missed[k] =
            was_parked ? 0
                       : (int32_t)(((int64_t)state->missed[k] * (CW_QGAN_WHOLE_GAIN - gain)) >>
                                   CW_QGAN_LAG_GAIN_BITS);
        const int64_t recalled =
            ((int64_t)state->means[is_size] * state->missed[k]) >> CW_QGAN_LAG_GAIN_BITS;
        state->now.lags[k] = state->seen[k] + (state->was_loaded ? (int32_t)recalled : 0);
    }
    state->since_ms += waited_ms;
    if (state->since_ms >= CW_QGAN_REFRESH_MS) {
        state->since_ms = 0;
        state->refreshed = state->now;
        state->knot = -1;
    }
}

CW_APART static void take_frame(cw_gauge *gauge, const cw_qgan_config *config,
                                const cw_sample *sample) {
    cw_qgan *state = &gauge->qgan;
    cw_estimate *estimate = &gauge->estimate;
    const int32_t c_rate = cw_qgan_c_rate_of(config, sample->current_uA);
    const int32_t mdegC = sample->temperature_mdegC;
    const int64_t counted_uAh = state->is_broken ? 0 : estimate->charge_uAh - state->counted_uAh;
    const int32_t before_uV = state->model_uV;
    state->now.mdegC = mdegC;
    state->voltage_uV = sample->voltage_uV;
    follow(state, c_rate);
    cw_qgan_invert(
        state, config, c_rate,
        (int32_t)cw_clip_long(counted_uAh, -CW_QGAN_LARGEST_MOVE_UAH, CW_QGAN_LARGEST_MOVE_UAH));
    cw_qgan_limit(gauge, config, sample, true, state->model_uV - before_uV);
    state->has_started = true;
    state->is_broken = false;
    state->waited_ms = 0;
    state->counted_uAh = estimate->charge_uAh;

    const bool knows_temperature = config->coldest_mdegC <= config->hottest_mdegC;
    const bool is_outside =
        cw_abs(sample->current_uA) > config->seen_uA ||
        (knows_temperature && (mdegC < config->coldest_mdegC || mdegC > config->hottest_mdegC));
    estimate->soc_centipercent =
        (int16_t)(((int64_t)state->soc * CW_FULL_CENTIPERCENT + CW_QGAN_FULL / 2) >>
                  CW_QGAN_SOC_BITS);
    estimate->soc_flags =
        (uint8_t)((is_outside ? CW_SOC_OUT_OF_RANGE : 0) |
                  (state->doubt_uV > CW_QGAN_SETTLED_UV ? CW_SOC_SETTLING : 0) |
                  (state->misfit > config->most_misfit ? CW_SOC_MODEL_MISMATCH : 0));
    estimate->model_uV = cw_max(state->model_uV, 0);
    estimate->ahead_uV = cw_qgan_ahead_uV(gauge, sample->current_uA);
}

void cw_qgan_update(cw_gauge *gauge, const cw_qgan_config *config, const cw_sample *sample) {
    cw_qgan *state = &gauge->qgan;
    cw_estimate *estimate = &gauge->estimate;
    const int32_t current_uA = sample->current_uA, voltage_uV = sample->voltage_uV;
    const bool has_current = current_uA >= -config->largest_uA && current_uA <= config->largest_uA;
    if (state->has_started) {
        state->waited_ms =
            cw_min(state->waited_ms + cw_clock_elapsed_ms(gauge, CW_QGAN_DAY_MS), CW_QGAN_DAY_MS);
        /* The counter takes an impossible current at its word. */
        state->is_broken |= estimate->clock_flags || (!has_current && cw_is_present(current_uA));
    } else {
        start(state, config);
    }
    estimate->soc_flags &= (uint8_t)~CW_SOC_HELD;
    if (!has_current || voltage_uV < config->lowest_uV || voltage_uV > config->highest_uV) {
        estimate->soc_flags |= CW_SOC_HELD;
        estimate->charge_limit_uA = estimate->discharge_limit_uA = 0;
    } else if (state->waited_ms >= CW_QGAN_FRAME_MS) {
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
        gauge->qgan.soc = cw_max(centipercent, 0) * (CW_QGAN_FULL / CW_FULL_CENTIPERCENT);
        gauge->qgan.knowledge = centipercent < 0 ? 0 : CW_QGAN_RESTORED_INFORMATION;
    }
}
