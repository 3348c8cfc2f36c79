/* Remaining life: what the training cells had left at this capacity, at this cell's own pace. */
#ifndef CW_LIFE_H
#define CW_LIFE_H

#include "cw_types.h"

/* Of the training cells, when they were down to one capacity. */
typedef struct {
    int16_t left;
    int16_t per_cycle; /* Q8 cycles left for each one used. */
    int16_t youngest;
} cw_life_knot;

typedef struct {
    int32_t end_uAh, step_uAh;
    const cw_life_knot
        *knots; /* From the end of life up, a step apart. With none, life is unknown. */
    uint8_t knot_count;
    /* Q8: how much the cell's own pace counts, and what the interval's ends are multiplied by. */
    int16_t pace_weight, low_gain, high_gain;
} cw_life_config;

typedef struct {
    int32_t floor_uAh;         /* The capacity without what rests bring back; 0 while unknown. */
    int32_t unseen_cycles;     /* The least that the cell can have done before the gauge saw it. */
    int32_t read_at, shown_at; /* In tenths of a cycle: the last reading, and the last outputs. */
} cw_life;

void cw_life_update(struct cw_gauge *gauge, const cw_life_config *config,
                    const struct cw_sample *sample);

/* The first reading of the capacity would replace what is set before it. */
bool cw_life_accepts(const struct cw_gauge *gauge, const cw_life_config *config, int32_t tag,
                     int32_t value);

/* Takes up a value that was set, or with a tag of 0, all that were restored. */
void cw_life_changed(struct cw_gauge *gauge, const cw_life_config *config, int32_t tag);

#endif
