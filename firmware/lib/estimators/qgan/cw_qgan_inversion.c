/* SOC by weighted least squares over a window that fades. The unknown is one offset to the counted
 * charge, and each frame takes a Gauss-Newton step. */
#include "cw_qgan_parts.h"

#define LARGEST_STEP (CW_QGAN_FULL / 10)
#define FIRST_STEPS 12
#define WINDOW_MS 3000000
#define MISFIT_MS 300000
#define SETTLING_MS 60000
#define LONGEST_STEP_MS 60000
#define LEAST_RISE_UV 3000

/* value * 2^bits / divisor, up to a limit. */
static int32_t quotient(int32_t value, int bits, int32_t divisor, int32_t limit) {
    const uint64_t whole = cw_divide((uint64_t)value << bits, (uint32_t)divisor);
    return whole < (uint32_t)limit ? (int32_t)whole : limit;
}

/* Returns the residual's size, in Q16 usual errors. */
static int32_t step(cw_qgan *state, const cw_qgan_config *config, int32_t rate, bool is_first) {
    const int32_t knot = cw_qgan_knot(state->soc), part = cw_qgan_part(state->soc);
    for (int i = 0; i < 2 && knot != state->knot; ++i) {
        cw_qgan_resistances(config, (knot + i) << CW_QGAN_PART_BITS, &state->refreshed,
                            state->found[i]);
    }
    state->knot = (int8_t)knot;
    const cw_qgan_drops low = cw_qgan_drops_at(state->found[0], rate, state->now.lags);
    const cw_qgan_drops high = cw_qgan_drops_at(state->found[1], rate, state->now.lags);
    const int32_t *ocv_uV = config->ocv_uV + knot, rested_uV = ocv_uV[1] - ocv_uV[0];
    state->carried_uV =
        cw_mix(state->carried_uV, cw_mix(low.lagged_uV, high.lagged_uV, part),
               is_first ? 1L << 16 : cw_lag_gain(state->waited_ms, CW_QGAN_QUICK_MS));
    state->model_uV =
        cw_mix(ocv_uV[0] + low.direct_uV, ocv_uV[1] + high.direct_uV, part) + state->carried_uV;

    const int32_t loaded_uV =
        rested_uV + high.direct_uV + high.lagged_uV - low.direct_uV - low.lagged_uV;
    const int32_t rise_uV = cw_max(cw_max(loaded_uV, rested_uV >> 1), LEAST_RISE_UV);
    const int32_t error_uV = state->voltage_uV - state->model_uV;
    const int32_t sigma_uV = state->found[0][CW_QGAN_GAINS] + state->doubt_uV;
    const int32_t sharpness = cw_max(quotient(rise_uV, 9, sigma_uV, 1L << 15), 1);
    const int32_t weight = sharpness * sharpness;
    state->knowledge = is_first ? weight : state->knowledge + weight;
    const int64_t whole = quotient(cw_abs(error_uV), CW_QGAN_PART_BITS, rise_uV, CW_QGAN_FULL);
    const int32_t size =
        cw_min((int32_t)(whole * cw_ratio(weight, state->knowledge) >> 30), LARGEST_STEP);
    state->soc = cw_clip(state->soc + (error_uV < 0 ? -size : size), 0, CW_QGAN_FULL);
    return quotient(cw_abs(error_uV), 16, sigma_uV, 1L << 22);
}

void cw_qgan_invert(cw_qgan *state, const cw_qgan_config *config, int32_t rate, int32_t moved_uAh) {
    const int64_t moved = (int64_t)moved_uAh * config->charge_gain >> 14;
    const int32_t step_ms = cw_min(state->waited_ms, LONGEST_STEP_MS);
    const bool is_first = state->knowledge == 0;
    state->soc = (int32_t)cw_clip_long(state->soc + moved, 0, CW_QGAN_FULL);
    state->doubt_uV =
        (int32_t)((int64_t)state->doubt_uV * (65536 - cw_lag_gain(state->waited_ms, SETTLING_MS)) >>
                  16);
    state->knowledge -= (state->knowledge >> 16) * cw_share(step_ms, WINDOW_MS);
    state->knowledge >>= state->is_broken ? 4 : 0;
    int32_t misfit = 0;
    for (int left = is_first ? FIRST_STEPS : 1; left > 0; --left) {
        misfit = step(state, config, rate, is_first);
    }
    state->misfit = cw_mix(state->misfit, misfit, cw_share(step_ms, MISFIT_MS));
}
