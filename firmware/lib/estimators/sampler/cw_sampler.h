/* The level-crossing sampler: an event when voltage, current or temperature passes a level. */
#ifndef CW_SAMPLER_H
#define CW_SAMPLER_H

#include "cw_types.h"

enum cw_channel { CW_CHANNEL_VOLTAGE, CW_CHANNEL_CURRENT, CW_CHANNEL_TEMPERATURE, CW_CHANNELS };

/* A sample raises at most one event on a channel, for the last threshold that it passed. */
enum cw_event_kind {
    CW_EVENT_NONE,
    CW_EVENT_START, /* The first reading, or the first after a break in time or a missing one. */
    CW_EVENT_RISE,
    CW_EVENT_FALL,
    CW_EVENT_SILENCE, /* The longest silence ran out. */
    CW_EVENT_LOST     /* The reading went missing. The event's value is the one from before. */
};

/* Both are in the unit of the channel's reading. */
typedef struct {
    int32_t step;       /* Levels are its multiples: 1 to 100,000,000. */
    int32_t hysteresis; /* How far back past the last level a reversal must go: 1 to step. */
} cw_levels;

typedef struct {
    cw_levels levels[CW_CHANNELS];
    uint32_t longest_silence_ms; /* 1 to 86,400,000. */
} cw_sampler_config;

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
