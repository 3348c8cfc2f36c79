#include "cw_gauge.h"

void cw_dips_update(cw_gauge *gauge, const cw_dips_config *config, const cw_sample *sample) {
    const bool is_low =
        cw_is_present(sample->voltage_uV) && sample->voltage_uV < config->threshold_uV;
    if (is_low && !gauge->dips.is_low && gauge->estimate.dip_count < INT32_MAX) {
        gauge->estimate.dip_count++;
    }
    gauge->dips.is_low = is_low;
}
