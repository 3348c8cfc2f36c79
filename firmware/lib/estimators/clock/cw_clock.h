/* Turns a wrapping tick into intervals, and says which of them can be trusted. */
#ifndef CW_CLOCK_H
#define CW_CLOCK_H

#include "cw_types.h"

#define CW_SLEEP_UNKNOWN UINT32_MAX

/* Why the interval before a sample counts for nothing. */
enum cw_clock_flag {
    CW_CLOCK_FIRST = 1,     /* There was no sample before. */
    CW_CLOCK_GAP = 2,       /* It is longer than the longest gap. */
    CW_CLOCK_STEP_BACK = 4, /* The tick moved on by 2^31 or more. */
    CW_CLOCK_SLEPT = 8      /* cw_gauge_sleep() was called. */
};

typedef struct {
    uint32_t longest_gap_ms; /* 1 to 86,400,000. */
} cw_clock_config;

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
