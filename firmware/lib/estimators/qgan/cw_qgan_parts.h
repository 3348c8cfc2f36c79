/* What the voltage model's files share. */
#ifndef CW_QGAN_PARTS_H
#define CW_QGAN_PARTS_H

#include "cw_gauge.h"
#include "cw_lags.h"
#include "cw_numbers.h"

#define CW_QGAN_FULL (INT32_C(1) << 30)
#define CW_QGAN_PART_BITS 25 /* Of SOC, between two knots. */
#define CW_QGAN_QUICK_MS 3000

/* The drop that acts at once, and that toward which the carried part moves. */
typedef struct {
    int32_t direct_uV, lagged_uV;
} cw_qgan_drops;

static inline int32_t cw_qgan_rate(const cw_qgan_config *config, int32_t current_uA) {
    return (int32_t)cw_clip_long((int64_t)current_uA * config->charge_gain >> 24, -(1L << 26),
                                 1L << 26);
}

static inline int32_t cw_qgan_knot(int32_t soc) {
    return cw_min(soc >> CW_QGAN_PART_BITS, CW_QGAN_KNOTS - 2);
}

/* In Q16. */
static inline int32_t cw_qgan_part(int32_t soc) {
    return (soc - (cw_qgan_knot(soc) << CW_QGAN_PART_BITS)) >> (CW_QGAN_PART_BITS - 16);
}

/* Fills in microvolts at a rate of 1, and last the usual error. */
void cw_qgan_resistances(const cw_qgan_config *config, int32_t soc, const cw_qgan_load *load,
                         int32_t *found);
cw_qgan_drops cw_qgan_drops_at(const int32_t *found, int32_t rate, const int32_t *lags);

/* One frame's step of the least squares. */
void cw_qgan_invert(cw_qgan *state, const cw_qgan_config *config, int32_t rate, int32_t moved_uAh);

/* Sets both limits from this sample. On a frame, it first works them out anew. */
void cw_qgan_limit(cw_gauge *gauge, const cw_qgan_config *config, const cw_sample *sample,
                   bool is_frame, int32_t step_uV);

#endif
