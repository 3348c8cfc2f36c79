/* Counts the times that the voltage falls below its usual level. */
#ifndef CW_DIPS_H
#define CW_DIPS_H

#include "cw_dips_config.h"

typedef struct {
    bool is_low; /* The last sample was in a dip. */
} cw_dips;

void cw_dips_update(struct cw_gauge *gauge, const cw_dips_config *config,
                    const struct cw_sample *sample);

#endif
