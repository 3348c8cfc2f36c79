/* A pack's cells: their spread now, the weak one, and the sensors that stay bad.
 *
 * A sample gives cell_count voltages in cell_100uV, or else spread_uV, or else its lowest and
 * highest cell. Leave what you do not have at 0. Only the first way can name a cell. */
#ifndef CW_CELLS_H
#define CW_CELLS_H

#include "cw_cells_config.h"

typedef struct {
    /* Of the latest sample, for the forecaster. Voltages are in tenths of a millivolt. */
    int32_t elapsed_s;
    int32_t centre; /* A usual cell's voltage, or 0. */
    int16_t spread;
    int16_t pace_s; /* The time that it stands for. 0 unless it is the first reading of a second. */

    int32_t before_uA; /* At the frame before; valid once seen_s is above 0. */
    int32_t step_uA;   /* The mean of the large steps. */
    uint16_t carried_ms;
    int16_t since_s, before_s, silent_s;
    int16_t frame_s, seen_s, unjudged_s, dither, first_bad;
    int16_t suspect, evidence_s; /* The suspect is counted from 0. */

    /* Distances from the centre, in 80ths of a millivolt: at rest, on a mean
     * step, and at the frame before. */
    int16_t offsets[CW_CELLS], sags[CW_CELLS], before[CW_CELLS];
    uint8_t faults[CW_CELLS]; /* Up for each impossible reading, and down for each other. */
    bool is_faulty;           /* False only if counting the faults would change nothing. */
} cw_cells;

static inline bool cw_cells_is_possible(int32_t voltage) {
    return voltage > CW_CELLS_LOWEST && voltage < CW_CELLS_HIGHEST;
}

void cw_cells_update(struct cw_gauge *gauge, const cw_cells_config *config,
                     const struct cw_sample *sample);

/* A cell that is named must be one that the gauge has room for. */
bool cw_cells_accepts(const struct cw_gauge *gauge, const cw_cells_config *config, int32_t tag,
                      int32_t value);

/* Private: learns from one frame of `count` cells, which stands for `span_s`. */
void cw_cells_follow(struct cw_gauge *gauge, const cw_cells_config *config,
                     const struct cw_sample *sample, int32_t count, int32_t span_s);

#endif
