/* What the parts of the capacity estimator share. A share is of the rated capacity, or of full, in
 * Q16. */
#ifndef CW_CAPACITY_VIEW_H
#define CW_CAPACITY_VIEW_H

#include "cw_capacity_config.h"
#include "cw_numbers.h"

/* A usable sample. */
typedef struct {
    int64_t charge_uAh;
    int32_t raw_uV, current_uA;
    int32_t voltage_uV, load_uA; /* Those two, smoothed over 4 and 65 seconds. */
} cw_capacity_moment;

/* From one usable sample to the next. */
typedef struct {
    const cw_capacity_moment *before;
    cw_capacity_moment now;
    int32_t passed_ms, mdegC;
    int32_t away_s; /* After a break: its length, or -1 if charge may have been miscounted. */
    /* In a pack: its lowest cell's SOC while it is at its top, and at its bottom; or else 0. */
    int32_t top, bottom;
    bool broken, resting, unfamiliar;
} cw_capacity_view;

typedef struct {
    int32_t share;
    int32_t sigma; /* 0 for no reading. */
} cw_capacity_reading;

/* At most twice the rated capacity, either way. */
int32_t cw_capacity_share(const cw_capacity_ratings *cell, int64_t charge_uAh);

/* The count at a level that the smoothed voltage has just passed. */
int64_t cw_capacity_charge_at(const cw_capacity_view *view, int32_t level_uV);

/* A missing temperature is not. */
static inline bool cw_capacity_is_outside(int32_t mdegC, int32_t coldest, int32_t hottest) {
    return (mdegC < coldest || mdegC > hottest) && cw_is_present(mdegC);
}

static inline bool cw_capacity_is_rest(const cw_capacity_ratings *cell, int32_t current_uA) {
    return (int64_t)cw_abs(current_uA) * CW_CAPACITY_REST_PARTS <= cell->rated_uAh;
}

#endif
