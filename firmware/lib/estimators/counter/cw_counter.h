/* The coulomb counter: trapezoids in integers, with the fraction of a microamp-hour carried on. */
#ifndef CW_COUNTER_H
#define CW_COUNTER_H

#include "cw_clock.h"
#include "cw_counter_config.h"

typedef struct {
    uint32_t fraction;        /* Beyond charge_uAh, in half nanocoulombs: 0 to 7,199,999. */
    int32_t anchor_uA;        /* The last known current. Missing ones are bridged from it. */
    uint32_t since_anchor_ms; /* At most twice the longest gap, while anchored. */
    bool anchored;
} cw_counter;

void cw_counter_update(struct cw_gauge *gauge, const cw_counter_config *config,
                       const struct cw_sample *sample);

#endif
