/* Capacity, health and resistance, learned from partial charges and discharges and from counts
 * between trusted points. */
#ifndef CW_CAPACITY_H
#define CW_CAPACITY_H

#include "cw_capacity_points.h"
#include "cw_capacity_windows.h"

typedef struct {
    cw_capacity_moment before;
    cw_capacity_passage passage;
    cw_capacity_points points;
    int32_t share, sigma;         /* The share is 0 while unknown. */
    int32_t per_uAh;              /* Q44 of the capacity, for the SOC gauge; 0 while unknown. */
    int32_t tenth_uAh, drawn_uAh; /* A tenth of a cycle, or 0 before the first sample; and how much
                                     of the next is done. */
    int32_t away_s;
    /* For each window: its last reading, how far it misreads this cell, and for how many more
     * tenths of a cycle that reading is fresh. */
    int32_t last[CW_CAPACITY_MOST_WINDOWS];
    int16_t biases[CW_CAPACITY_MOST_WINDOWS];
    uint16_t windows_id, skipped_ms;
    uint8_t fresh[CW_CAPACITY_MOST_WINDOWS];
    bool running;
    bool unchecked; /* The cell may have been used or changed since the last reading. */
} cw_capacity;

void cw_capacity_update(struct cw_gauge *gauge, const cw_capacity_config *config,
                        const struct cw_sample *sample);

/* A capacity must be one that the cell can have, a sigma needs a capacity, and a bias needs its
 * window. */
bool cw_capacity_accepts(const struct cw_gauge *gauge, const cw_capacity_config *config,
                         int32_t tag, int32_t value);

/* Takes up a value that was set, or with a tag of 0, all that were restored. */
void cw_capacity_changed(struct cw_gauge *gauge, const cw_capacity_config *config, int32_t tag);

#endif
