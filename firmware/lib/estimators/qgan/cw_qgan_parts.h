/* What the voltage model's files share. */
#ifndef CW_QGAN_PARTS_H
#define CW_QGAN_PARTS_H

#include "cw_lags.h"
#include "cw_numbers.h"
#include "cw_qgan_calls.h"

/* The drop that acts at once, and that toward which the polarisation moves. */
typedef struct {
    int32_t direct_uV, lagged_uV;
} cw_qgan_drops;

static inline int32_t cw_qgan_c_rate_of(const cw_qgan_config *config, int32_t current_uA) {
    return (int32_t)cw_clip_long(((int64_t)current_uA * config->charge_gain) >>
                                     (CW_QGAN_CHARGE_GAIN_BITS - CW_QGAN_C_RATE_BITS),
                                 -CW_QGAN_LARGEST_C_RATE, CW_QGAN_LARGEST_C_RATE);
}

/* The knot at or below an SOC. It is never the last. */
static inline int32_t cw_qgan_knot_of(int32_t soc) {
    return cw_min(soc >> CW_QGAN_PART_BITS, CW_QGAN_KNOTS - 2);
}

/* The way from that knot to the next, in Q16. */
static inline int32_t cw_qgan_part_of(int32_t soc) {
    return (soc - (cw_qgan_knot_of(soc) << CW_QGAN_PART_BITS)) >>
           (CW_QGAN_PART_BITS - CW_QGAN_LAG_GAIN_BITS);
}

/* Fills in microvolts at 1C, and last the sigma of the voltage. */
void cw_qgan_resistances(const cw_qgan_config *config, int32_t soc, const cw_qgan_load *load,
                         int32_t *found);
cw_qgan_drops cw_qgan_drops_at(const int32_t *found, int32_t c_rate, const int32_t *lags);

/* One frame's step of the least squares. */
void cw_qgan_invert(cw_qgan *state, const cw_qgan_config *config, int32_t c_rate,
                    int32_t moved_uAh);

/* Sets both limits from this sample. On a frame, it first works them out anew. */
void cw_qgan_limit(cw_gauge *gauge, const cw_qgan_config *config, const cw_sample *sample,
                   bool is_frame, int32_t step_uV);

#endif
