/* Turns a wrapping tick into intervals, and says which of them can be trusted. */
#ifndef CW_CLOCK_H
#define CW_CLOCK_H

#include "cw_clock_config.h"

typedef struct {
    uint32_t tick_ms;
    uint32_t interval_ms; /* Since the sample before. Valid only while clock_flags is 0. */
    uint32_t slept_s;     /* Valid only while clock_flags is CW_CLOCK_SLEPT. */
    bool started, slept;
} cw_clock;

void cw_clock_update(struct cw_gauge *gauge, const cw_clock_config *config,
                     const struct cw_sample *sample);

/* How long the gap or sleep before this sample lasted, up to 2^24 s. A sleep of unknown length is
 * taken for 48 days, and a step back for nothing. */
int32_t cw_clock_away_s(const struct cw_gauge *gauge);

/* Since the sample before, awake or not. The longest is a whole number of seconds, and at least a
 * day. */
int32_t cw_clock_elapsed_ms(const struct cw_gauge *gauge, int32_t longest_ms);

#endif
