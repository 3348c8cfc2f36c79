/* SOC by weighted least squares over a window that fades. The unknown is one offset to the counted
 * charge, and each frame takes a Gauss-Newton step. */
#include "cw_qgan_parts.h"

/* value * 2^bits / divisor, up to a limit. */
static int32_t quotient(int32_t value, int bits, int32_t divisor, int32_t limit) {
    const uint64_t whole = cw_divide((uint64_t)value << bits, (uint32_t)divisor);
    return whole < (uint32_t)limit ? (int32_t)whole : limit;
}

/* One Gauss-Newton step. Returns the innovation's magnitude, in Q16 sigmas. */
static int32_t step(cw_qgan *state, const cw_qgan_config *config, int32_t c_rate, bool is_first) {
    const int32_t knot = cw_qgan_knot_of(state->soc), part = cw_qgan_part_of(state->soc);
    for (int i = 0; i < 2 && knot != state->knot; ++i) {
        cw_qgan_resistances(config, (knot + i) << CW_QGAN_PART_BITS, &state->refreshed,
                            state->found[i]);
    }
    state->knot = (int8_t)knot;
    const cw_qgan_drops low = cw_qgan_drops_at(state->found[0], c_rate, state->now.lags);
    const cw_qgan_drops high = cw_qgan_drops_at(state->found[1], c_rate, state->now.lags);
    const int32_t *ocv_uV = config->ocv_uV + knot, ocv_rise_uV = ocv_uV[1] - ocv_uV[0];
    state->carried_uV =
        cw_mix(state->carried_uV, cw_mix(low.lagged_uV, high.lagged_uV, part),
               is_first ? CW_QGAN_WHOLE_GAIN : cw_lag_gain(state->waited_ms, CW_QGAN_QUICK_MS));
    state->model_uV =
        cw_mix(ocv_uV[0] + low.direct_uV, ocv_uV[1] + high.direct_uV, part) + state->carried_uV;

    const int32_t loaded_rise_uV =
        ocv_rise_uV + high.direct_uV + high.lagged_uV - low.direct_uV - low.lagged_uV;
    const int32_t rise_uV = cw_max(cw_max(loaded_rise_uV, ocv_rise_uV >> 1), CW_QGAN_LEAST_RISE_UV);
    const int32_t innovation_uV = state->voltage_uV - state->model_uV;
    const int32_t sigma_uV = state->found[0][CW_QGAN_GAINS] + state->doubt_uV;
    const int32_t sharpness =
        cw_max(quotient(rise_uV, CW_QGAN_SHARPNESS_BITS, sigma_uV, CW_QGAN_MOST_SHARPNESS), 1);
    const int32_t weight = sharpness * sharpness;
    state->knowledge = is_first ? weight : state->knowledge + weight;
    const int64_t whole = quotient(cw_abs(innovation_uV), CW_QGAN_PART_BITS, rise_uV, CW_QGAN_FULL);
    const int32_t size =
        cw_min((int32_t)((whole * cw_ratio(weight, state->knowledge)) >> CW_QGAN_RATIO_BITS),
               CW_QGAN_LARGEST_STEP);
    state->soc = cw_clip(state->soc + (innovation_uV < 0 ? -size : size), 0, CW_QGAN_FULL);
    return quotient(cw_abs(innovation_uV), CW_QGAN_MISMATCH_BITS, sigma_uV, CW_QGAN_MOST_MISMATCH);
}

void cw_qgan_invert(cw_qgan *state, const cw_qgan_config *config, int32_t c_rate,
                    int32_t moved_uAh) {
    const int64_t moved =
        ((int64_t)moved_uAh * config->charge_gain) >> (CW_QGAN_CHARGE_GAIN_BITS - CW_QGAN_SOC_BITS);
    const int32_t step_ms = cw_min(state->waited_ms, CW_QGAN_LONGEST_STEP_MS);
    const bool is_first = state->knowledge == 0;
    state->soc = (int32_t)cw_clip_long(state->soc + moved, 0, CW_QGAN_FULL);
    state->doubt_uV =
        (int32_t)(((int64_t)state->doubt_uV *
                   (CW_QGAN_WHOLE_GAIN - cw_lag_gain(state->waited_ms, CW_QGAN_SETTLING_MS))) >>
                  CW_QGAN_LAG_GAIN_BITS);
    state->knowledge -=
        (state->knowledge >> CW_QGAN_LAG_GAIN_BITS) * cw_share(step_ms, CW_QGAN_WINDOW_MS);
    state->knowledge >>= state->is_broken ? CW_QGAN_BREAK_BITS : 0;
    int32_t mismatch = 0;
    for (int left = is_first ? CW_QGAN_FIRST_STEPS : 1; left > 0; --left) {
        mismatch = step(state, config, c_rate, is_first);
    }
    state->misfit = cw_mix(state->misfit, mismatch, cw_share(step_ms, CW_QGAN_MISMATCH_MS));
}
