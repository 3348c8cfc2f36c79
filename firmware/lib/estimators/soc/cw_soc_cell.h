/* What the parts of the SOC gauge share. Shares of full charge are in Q24, and rates in Q24 an
 * hour.
 */
#ifndef CW_SOC_CELL_H
#define CW_SOC_CELL_H

#include "cw_numbers.h"
#include "cw_soc_config.h"

#define CW_SOC_ALWAYS 30000

/* Where the usable charge ends. */
typedef struct {
    int32_t reserve;     /* Centipercent that cannot be used. */
    int32_t cap;         /* The most that the display may show. */
    int32_t empty_under; /* The SOC under which the cell may be empty. */
    int32_t over_full,
        over_rested; /* The voltage over that of a full charge, and of a full cell at rest. */
    int32_t tail_rate;
    int32_t full_soc, full_sigma; /* At the end of a charge. */
} cw_soc_ends;

/* The lesser of two that are not negative. */
static inline int32_t cw_soc_at_most(int64_t value, int32_t most) {
    return value >> 32 || (uint32_t)value > (uint32_t)most ? most : (int32_t)value;
}

#endif
