/* What the parts of the capacity estimator share. A share is of the rated capacity, or of full, in
 * Q16. */
#ifndef CW_CAPACITY_VIEW_H
#define CW_CAPACITY_VIEW_H

#include "cw_numbers.h"

#define CW_CAPACITY_ONE (INT32_C(1) << 16)

typedef struct {
    int32_t rated_uAh;
    int32_t per_uAh;                           /* Q44 of the rated capacity. */
    int32_t lowest_uV, highest_uV, largest_uA; /* Readings beyond these are impossible. */
    int32_t full_uV, empty_uV;
} cw_capacity_ratings;

/* What the training logs showed. */
typedef struct {
    int32_t coldest_mdegC, hottest_mdegC, heaviest_uA;
    int32_t usual_uA; /* Under another load, the SOC at the empty voltage is less sure. */
    int32_t empty_soc, empty_sigma;
    int32_t drift; /* How much less sure the capacity is after a tenth of a cycle. */
} cw_capacity_seen;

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

/* Under C/50. */
static inline bool cw_capacity_is_rest(const cw_capacity_ratings *cell, int32_t current_uA) {
    return (int64_t)cw_abs(current_uA) * 50 <= cell->rated_uAh;
}

#endif
