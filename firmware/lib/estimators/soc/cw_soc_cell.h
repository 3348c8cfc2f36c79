/* What the parts of the SOC gauge share. Shares of full charge are in Q24, and rates in Q24 an
 * hour.
 */
#ifndef CW_SOC_CELL_H
#define CW_SOC_CELL_H

#include "cw_numbers.h"

#define CW_SOC_ONE (INT32_C(1) << 24)

/* A flag lasts until the next frame ends, about ten seconds, or for as long as its cause. */
enum cw_soc_flag {
    CW_SOC_BAD_READING = 1,  /* One was missing or impossible. */
    CW_SOC_OUT_OF_RANGE = 2, /* The cell's state lies outside those seen in training. */
    CW_SOC_STUCK = 4,
    CW_SOC_TIME_BREAK = 8,
    CW_SOC_FULL = 16,
    CW_SOC_EMPTY = 32,
    CW_SOC_REST = 64,
    CW_SOC_CORRECTED = 128,  /* The voltage ruled out the count, which started again. */
    CW_SOC_UNVALIDATED = 256 /* No real log had this load or temperature. */
};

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
    bool needs_temperature; /* Its logs had one, so a missing one is a fault. */
    /* What it was validated under: temperatures, a two-minute load, and the distance from that. */
    int32_t coldest_mdegC, hottest_mdegC, sustained_rate, changing_rate;
} cw_soc_cell;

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
