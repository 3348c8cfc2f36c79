#include "cw_gauge.h"

/* Compiled networks want their buffers on a 4-byte boundary. */
typedef union {
    int8_t int8[CW_FFBPN_INPUT_COUNT];
    int16_t int16[CW_FFBPN_INPUT_COUNT];
    int32_t alignment;
} buffer;

static void infer(cw_estimate *estimate, const cw_ffbpn_config *config, const int32_t *readings) {
    buffer input, output;
    bool clamped = false;
    for (int i = 0; i < CW_FFBPN_INPUT_COUNT; ++i) {
        const int32_t scaled = cw_scale(&config->inputs[i], readings[i], &clamped);
        if (config->ffbpn.int8) {
            input.int8[i] = (int8_t)scaled;
        } else {
            input.int16[i] = (int16_t)scaled;
        }
    }
    estimate->soc_flags = clamped ? CW_SOC_OUT_OF_RANGE : 0;

    int32_t counts = -config->output_zero_point;
    if (config->ffbpn.int8) {
        config->ffbpn.int8(input.int8, output.int8);
        counts += output.int8[0];
    } else {
        config->ffbpn.int16(input.int16, output.int16);
        counts += output.int16[0];
    }
    const int32_t half = INT32_C(1) << (CW_FFBPN_SOC_GAIN_BITS - 1);
    const int32_t soc =
        (int32_t)(((int64_t)counts * config->output_gain + half) >> CW_FFBPN_SOC_GAIN_BITS);
    estimate->soc_centipercent =
        (int16_t)(soc < 0 ? 0 : (soc > CW_FULL_CENTIPERCENT ? CW_FULL_CENTIPERCENT : soc));
}

void cw_ffbpn_update(cw_gauge *gauge, const cw_ffbpn_config *config, const cw_sample *sample) {
    cw_estimate *estimate = &gauge->estimate;
    const uint8_t *events = estimate->event_kind;
    if (!cw_is_present(sample->current_uA) || !cw_is_present(sample->voltage_uV) ||
        !cw_is_present(sample->temperature_mdegC)) {
        estimate->soc_flags |= CW_SOC_HELD;
    } else if (config->every_sample || events[0] || events[1] || events[2]) {
        const int32_t readings[] = {sample->current_uA, sample->voltage_uV,
                                    sample->temperature_mdegC};
        infer(estimate, config, readings);
    }
}
