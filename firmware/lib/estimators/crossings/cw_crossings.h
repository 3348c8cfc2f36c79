/* Capacity from the times at which a whole discharge crosses the sampler's levels, by three
 * predictors. */
#ifndef CW_CROSSINGS_H
#define CW_CROSSINGS_H

#include "cw_crossings_config.h"
#include "cw_sampler.h"

typedef struct {
    uint32_t origin_ms;
    int16_t times[CW_CROSSINGS_MOST_FEATURES];
    uint8_t passed[CW_CHANNELS];
    bool was_full, running;
} cw_crossings;

void cw_crossings_update(struct cw_gauge *gauge, const cw_crossings_config *config,
                         const struct cw_sample *sample);

#endif
