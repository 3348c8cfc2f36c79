/* Remaining useful life (RUL): what the training cells had left at this capacity, at this cell's
 * own pace. */
#ifndef CW_LIFE_H
#define CW_LIFE_H

#include "cw_life_config.h"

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
