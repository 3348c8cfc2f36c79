#include "cw_soc_kalman.h"

#include "cw_divide.h"

#define UNITY (INT32_C(1) << 30) /* Gains are in Q30. */
#define LONGEST_LAG (INT32_C(32) << 20)

static int64_t times(int64_t value, int32_t gain) {
    return (int64_t)(int32_t)(value >> 30) * gain +
           ((int64_t)(int32_t)(value & (UNITY - 1)) * gain >> 30);
}

static int32_t scaled(int32_t value, int32_t gain) {
    return (int32_t)((int64_t)value * gain >> 30);
}

static int64_t covariance(const cw_soc_belief *belief) {
    return (int64_t)belief->offset_variance * belief->lag >> 20;
}

int64_t cw_soc_offset_doubt(const cw_soc_belief *belief) {
    return covariance(belief) * belief->lag >> 20;
}

void cw_soc_predict(cw_soc_belief *belief, int32_t hours, int32_t moved, int32_t doubt,
                    int32_t first_offset_variance) {
    if (belief->offset_variance == 0 || belief->offset_variance > first_offset_variance) {
        belief->offset_variance = first_offset_variance;
    }
    /* The offset itself wanders by about C/1000 in a day. */
    const int32_t grown = belief->offset_variance +
                          cw_min(3 * hours >> 6, first_offset_variance - belief->offset_variance);
    const int32_t kept = cw_ratio(belief->offset_variance, grown);
    belief->lag = cw_min(belief->lag + hours, LONGEST_LAG);
    const int64_t noise = times(cw_soc_offset_doubt(belief), UNITY - kept) +
                          ((hours >> 2) + 2 * moved) + ((int64_t)doubt * doubt >> 8);
    belief->soc -= (int64_t)belief->offset * hours;
    belief->variance = cw_clip_long(belief->variance + noise, 0, CW_SOC_LARGEST_VARIANCE);
    belief->offset_variance = grown;
    belief->lag = scaled(belief->lag, kept);
    belief->error = cw_min(belief->error + doubt + (moved >> 7) + (hours >> 8), CW_SOC_ONE);
}

void cw_soc_correct(cw_soc_belief *belief, int32_t surprise, int64_t variance, int32_t sigma) {
    const int64_t alone = belief->variance + variance, total = alone + cw_soc_offset_doubt(belief);
    const int32_t gain = UNITY - cw_ratio(variance, total), rest = cw_ratio(variance, alone);
    const int32_t offset_gain = cw_ratio(covariance(belief), total << 8);
    const int64_t offset = belief->offset - (((int64_t)surprise * offset_gain + (1L << 21)) >> 22);
    belief->soc += (int64_t)surprise * gain >> 10;
    belief->variance = times(belief->variance, rest);
    belief->offset = (int32_t)cw_clip_long(offset, -CW_SOC_LARGEST_OFFSET, CW_SOC_LARGEST_OFFSET);
    belief->offset_variance = cw_max(scaled(belief->offset_variance, cw_ratio(alone, total)), 1);
    belief->lag = scaled(belief->lag, rest);
    belief->error += scaled(sigma - belief->error, gain);
}
