/* What the parts of the SOC gauge share. Shares of full charge are in Q24, and rates in Q24 an
 * hour.
 */
#ifndef CW_SOC_CELL_H
#define CW_SOC_CELL_H

#include "cw_numbers.h"

#define CW_SOC_ONE (INT32_C(1) << 24)

typedef struct {
    int32_t capacity_uAh;
    int32_t charge_gain;                       /* Q44 of full charge for each microamp-hour. */
    int32_t lowest_uV, highest_uV, largest_uA; /* Readings beyond these are impossible. */
    uint8_t voltage_shift, current_shift; /* A reading shifted by this is its count, of 15 bits. */
    int32_t rate_gain;                    /* The rate for one count of current. */
    int32_t full_count, empty_count;
    int32_t tail_rate;
    int32_t reserve_centipercent; /* The SOC at which the cut-off is usually met. */
    bool uses_temperature;
} cw_soc_cell;

/* The lesser of two that are not negative. */
static inline int32_t cw_soc_at_most(int64_t value, int32_t most) {
    return value >> 32 || (uint32_t)value > (uint32_t)most ? most : (int32_t)value;
}

#endif
