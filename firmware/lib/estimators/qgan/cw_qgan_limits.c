/* The state of power (SOP): the voltage ten seconds ahead, and the largest currents that keep it
 * within limits. */
#include "cw_qgan_parts.h"

static int32_t change_uV(const cw_qgan *state, const cw_qgan_config *config, int32_t current_uA,
                         int32_t *sigma_uV) {
    static const int32_t gains[] = CW_QGAN_AHEAD_GAINS;
    const int32_t c_rate = cw_qgan_c_rate_of(config, current_uA);
    const int32_t soc = cw_clip(
        state->soc + (int32_t)(((int64_t)c_rate * CW_QGAN_SOC_AHEAD) >> CW_QGAN_C_RATE_BITS), 0,
        CW_QGAN_FULL);
    cw_qgan_load then;
    int32_t found[CW_QGAN_GAINS + 1];
    then.mdegC = state->now.mdegC;
    for (int k = 0; k < CW_QGAN_LAGS; ++k) {
        then.lags[k] =
            cw_mix(state->now.lags[k], k == CW_QGAN_LAGS - 1 ? cw_abs(c_rate) : c_rate, gains[k]);
    }
    cw_qgan_resistances(config, soc, &then, found);
    const cw_qgan_drops drops = cw_qgan_drops_at(found, c_rate, then.lags);
    const int32_t *ocv_uV = config->ocv_uV + cw_qgan_knot_of(soc);
    *sigma_uV = found[CW_QGAN_GAINS];
    return cw_mix(ocv_uV[0], ocv_uV[1], cw_qgan_part_of(soc)) + drops.direct_uV + drops.lagged_uV -
           state->model_uV;
}

int32_t cw_qgan_ahead_uV(const cw_gauge *gauge, int32_t current_uA) {
    const cw_qgan *state = &gauge->qgan;
    int32_t sigma_uV;
    return state->has_started ? cw_max(state->voltage_uV + change_uV(state, gauge->config->qgan,
                                                                     current_uA, &sigma_uV),
                                       0)
                              : -1;
}

/* The cell's resistance over the model's, in Q8 and with a margin: how far each moves on a step of
 * the current. */
static int32_t resistance_ratio(cw_qgan *state, int32_t lowest_uV, int32_t step_uV) {
    if (!state->is_broken && cw_abs(step_uV) >= CW_QGAN_LEAST_STEP_UV) {
        const int32_t moved_uV = lowest_uV - state->lowest_uV;
        state->measured_uV =
            cw_mix(state->measured_uV, step_uV < 0 ? -moved_uV : moved_uV, CW_QGAN_STEP_GAIN);
        state->modelled_uV = cw_mix(state->modelled_uV, cw_abs(step_uV), CW_QGAN_STEP_GAIN);
    }
    state->lowest_uV = lowest_uV;
    const uint64_t ratio = cw_divide(CW_QGAN_LEAST_RATIO * (uint64_t)cw_max(state->measured_uV, 0),
                                     (uint32_t)cw_max(state->modelled_uV, 1));
    return (int32_t)cw_clip_long((int64_t)ratio, CW_QGAN_LEAST_RATIO, CW_QGAN_MOST_RATIO);
}

/* By halving. The result is a current that was tried and passed, or 0. */
static int32_t largest_uA(const cw_qgan *state, const cw_qgan_config *config, int32_t sign,
                          int32_t most_uA, int32_t room_uV, int32_t ratio) {
    int32_t found_uA = 0;
    for (int halving = 0; halving <= CW_QGAN_HALVINGS && found_uA < most_uA; ++halving) {
        const int32_t tried_uA = found_uA + (most_uA >> halving);
        int32_t sigma_uV;
        const int64_t toward_uV = sign * change_uV(state, config, sign * tried_uA, &sigma_uV);
        /* Only half of a recovery is counted on. */
        const int64_t feared_uV =
            toward_uV > 0 ? (toward_uV * ratio) >> CW_QGAN_RESISTANCE_RATIO_BITS : toward_uV >> 1;
        if (feared_uV + CW_QGAN_SIGMAS * (int64_t)sigma_uV + state->doubt_uV <= room_uV) {
            found_uA = tried_uA;
        }
    }
    return found_uA;
}

/* By the table, and no more than training saw. Outside either, none. */
static int32_t allowed_uA(const cw_qgan_config *config, int32_t mdegC, bool to_charge) {
    const cw_qgan_allowed *low = config->limits.table;
    const bool is_too_cold = config->coldest_mdegC <= config->hottest_mdegC &&
                             mdegC < config->coldest_mdegC - CW_QGAN_TOO_COLD_MDEGC;
    if (!config->limits.rows || is_too_cold || mdegC < low->mdegC ||
        mdegC > low[config->limits.rows - 1].mdegC) {
        return 0;
    }
    while (mdegC > low[1].mdegC) {
        ++low;
    }
    const int64_t first_uA = to_charge ? low[0].charge_uA : low[0].discharge_uA;
    const int64_t second_uA = to_charge ? low[1].charge_uA : low[1].discharge_uA;
    const int64_t total = first_uA * (low[1].mdegC - mdegC) + second_uA * (mdegC - low->mdegC);
    return cw_min((int32_t)cw_divide((uint64_t)total, (uint32_t)(low[1].mdegC - low->mdegC)),
                  config->seen_uA);
}

void cw_qgan_limit(cw_gauge *gauge, const cw_qgan_config *config, const cw_sample *sample,
                   bool is_frame, int32_t step_uV) {
    cw_qgan *state = &gauge->qgan;
    int32_t low_uV = sample->lowest_cell_uV, high_uV = sample->highest_cell_uV;
    const bool has_cells =
        config->lowest_uV <= low_uV && low_uV <= high_uV && high_uV <= config->highest_uV;
    const bool is_valid = has_cells || (!low_uV && !high_uV);
    low_uV = has_cells ? cw_min(low_uV, sample->voltage_uV) : sample->voltage_uV;
    high_uV = has_cells ? cw_max(high_uV, sample->voltage_uV) : sample->voltage_uV;
    const int32_t ratio = is_frame ? resistance_ratio(state, low_uV, step_uV) : 0;
    for (int way = 0; way < 2; ++way) {
        const int32_t room_uV =
            way ? low_uV - config->limits.lowest_uV : config->limits.highest_uV - high_uV;
        const int32_t most_uA =
            is_valid && room_uV > 0 ? allowed_uA(config, sample->temperature_mdegC, !way) : 0;
        if (is_frame) {
            state->limits_uA[way] =
                largest_uA(state, config, way ? -1 : 1, most_uA, room_uV, ratio);
        }
        *(way ? &gauge->estimate.discharge_limit_uA : &gauge->estimate.charge_limit_uA) =
            cw_min(state->limits_uA[way], most_uA);
    }
}
