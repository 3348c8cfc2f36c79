#include "cw_qgan_parts.h"

typedef union {
    int16_t values[CW_QGAN_GAINS + 2];
    uint32_t alignment;
} aligned;

void cw_qgan_resistances(const cw_qgan_config *config, int32_t soc, const cw_qgan_load *load,
                         int32_t *found) {
    aligned inputs, outputs;
    const int32_t mdegC = cw_is_present(load->mdegC) ? load->mdegC : config->middles[1];
    for (int i = 0; i < CW_QGAN_INPUTS; ++i) {
        const int32_t value = i > 1 ? load->lags[i - 2]
                                    : (i ? mdegC : soc >> (CW_QGAN_SOC_BITS - CW_QGAN_C_RATE_BITS));
        const int64_t scaled =
            ((int64_t)(value - config->middles[i]) * config->gains[i]) >> CW_QGAN_INPUT_GAIN_BITS;
        inputs.values[i] = (int16_t)cw_clip_long(scaled, -config->reaches[i], config->reaches[i]);
    }
    config->generator.int16(inputs.values, outputs.values);
    for (int i = 0; i <= CW_QGAN_GAINS; ++i) {
        found[i] = (int32_t)(((int64_t)cw_abs(outputs.values[i]) * config->output_gain) >>
                             CW_QGAN_OUTPUT_GAIN_BITS);
    }
    found[CW_QGAN_GAINS] += CW_QGAN_LEAST_SIGMA_UV;
}

static int32_t bounded(int64_t products) {
    return (int32_t)cw_clip_long(products >> CW_QGAN_C_RATE_BITS, -CW_QGAN_LARGEST_DROP_UV,
                                 CW_QGAN_LARGEST_DROP_UV);
}

/* The resistances multiply, in order: the C-rate and its saturated form, which act at once; both
 * again, which act through the polarisation; and four of the lags. The saturation is that of the
 * drop over an electrode's surface. */
cw_qgan_drops cw_qgan_drops_at(const int32_t *found, int32_t c_rate, const int32_t *lags) {
    const uint32_t size = (uint32_t)cw_abs(c_rate);
    const int32_t bent = (int32_t)cw_divide((uint64_t)size << CW_QGAN_C_RATE_BITS,
                                            (UINT32_C(1) << CW_QGAN_C_RATE_BITS) + 2 * size);
    const int32_t saturated = c_rate < 0 ? -bent : bent;
    int64_t lagged = (int64_t)found[2] * c_rate + (int64_t)found[3] * saturated;
    for (int k = 1; k < 5; ++k) {
        lagged += (int64_t)found[3 + k] * lags[k];
    }
    const cw_qgan_drops drops = {
        bounded((int64_t)found[0] * c_rate + (int64_t)found[1] * saturated), bounded(lagged)};
    return drops;
}
