#include "cw_gauge.h"

#include <string.h>

void cw_gauge_init(cw_gauge *gauge, const cw_config *config) {
    memset(gauge, 0, sizeof *gauge);
    gauge->config = config;
    gauge->estimate = config->initial;
    CW_START_ESTIMATORS(gauge);
}

void cw_gauge_update(cw_gauge *gauge, const cw_sample *sample) {
    gauge->config->update(gauge, sample);
}

void cw_gauge_sleep(cw_gauge *gauge, uint32_t duration_s) {
    if (duration_s > 0) {
        const uint32_t total_s = duration_s + (gauge->clock.slept ? gauge->clock.slept_s : 0);
        gauge->clock.slept_s = total_s < duration_s ? UINT32_MAX : total_s;
        gauge->clock.slept = true;
    }
}
