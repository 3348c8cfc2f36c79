/* The SOC gauge's work at the end of a frame. Private to cw_soc.c and cw_soc_frame.c. */
#ifndef CW_SOC_FRAME_H
#define CW_SOC_FRAME_H

#include "cw_gauge.h"

#define ONE CW_SOC_ONE
#define POINT (ONE / 100)
#define Q20 (INT64_C(1) << 20)
#define FULL_CENTIPERCENT 10000
#define SHARE_PER_CENTIPERCENT 1678
#define LOWEST_SOC (-10 * POINT)
#define HIGHEST_SOC (102 * POINT)

static inline int32_t centipercent(int32_t share) {
    return (int32_t)(((int64_t)share * FULL_CENTIPERCENT + ONE / 2) >> 24);
}

static inline int32_t share_of(const cw_soc_belief *belief) {
    return (int32_t)(belief->soc >> 20);
}

static inline void keep_in_range(cw_soc_belief *belief) {
    /* The upper word alone shows that most values are inside. */
    const int32_t upper = (int32_t)(belief->soc >> 32);
    if (upper <= LOWEST_SOC >> 12 || upper >= HIGHEST_SOC >> 12) {
        belief->soc = cw_clip_long(belief->soc, LOWEST_SOC * Q20, HIGHEST_SOC * Q20);
    }
}

/* Rates stay those of the rated capacity. A learned one changes how far charge moves SOC. */
#ifdef CW_HAS_CAPACITY
static inline int32_t capacity_uAh(const cw_gauge *gauge, const cw_soc_cell *cell) {
    return gauge->capacity.per_uAh ? gauge->estimate.capacity_uAh : cell->capacity_uAh;
}

static inline int32_t charge_gain(const cw_gauge *gauge, const cw_soc_cell *cell) {
    return gauge->capacity.per_uAh ? gauge->capacity.per_uAh : cell->charge_gain;
}

/* How far a rate, or a time at one, moves SOC. */
static inline int32_t stretched(const cw_gauge *gauge, const cw_soc_cell *cell, int32_t value) {
    const int32_t stretch = (int32_t)((int64_t)charge_gain(gauge, cell) * cell->capacity_uAh >> 32);
    return (int32_t)((int64_t)value * stretch >> 12);
}

/* What the capacity's doubt makes of a move in SOC. Until it is learned, that is an eighth. */
static inline int32_t miscounted(const cw_gauge *gauge, int32_t moved) {
    const int32_t sigma = gauge->capacity.per_uAh ? gauge->capacity.sigma : 8192;
    return (int32_t)((int64_t)moved * sigma >> 16);
}

/* Under a load or at a temperature unlike those of training, the capacity may be far less. */
static inline int32_t unfamiliar_centipercent(const cw_gauge *gauge) {
    return gauge->estimate.capacity_flags & CW_CAPACITY_UNFAMILIAR ? 2500 : 0;
}
#else
#define unfamiliar_centipercent(gauge) 0
#define capacity_uAh(gauge, cell) ((cell)->capacity_uAh)
#define charge_gain(gauge, cell) ((cell)->charge_gain)
#define stretched(gauge, cell, value) (value)
#define miscounted(gauge, moved) 0
#endif

/* Moves the display on, and writes the outputs that change with every sample. SOC must be known. */
void cw_soc_publish(cw_gauge *gauge, const cw_soc_cell *cell, int32_t passed_ms);

/* Runs the network, corrects the belief, adds to the estimate's flags, and publishes. */
void cw_soc_end_frame(cw_gauge *gauge, const cw_soc_config *config, int32_t temperature,
                      int32_t passed_ms);

#endif
