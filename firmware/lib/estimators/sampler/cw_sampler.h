/* The level-crossing sampler: an event when voltage, current or temperature passes a level. */
#ifndef CW_SAMPLER_H
#define CW_SAMPLER_H

#include "cw_sampler_config.h"

#define CW_CHANNELS CW_SAMPLER_CHANNEL_COUNT

typedef struct {
    /* The channel is quiet for `count` readings from `first`. While it is not tracking, those are
     * the missing ones, which wrap round from above the limit to below it. */
    uint32_t first, count;
    int32_t previous;
    uint32_t quiet_ms; /* Up to the last sample that took the slow path. */
} cw_track;

typedef struct {
    uint32_t elapsed_ms, due_ms; /* Since that sample, and from it to the first silence's end. */
    cw_track tracks[CW_CHANNELS];
} cw_sampler;

void cw_sampler_update(struct cw_gauge *gauge, const cw_sampler_config *config,
                       const struct cw_sample *sample);

#endif
