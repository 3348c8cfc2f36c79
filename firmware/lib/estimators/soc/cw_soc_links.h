/* What the SOC gauge takes from a learned capacity and from a pack, in gauges that have them.
 * Private. */
#ifndef CW_SOC_LINKS_H
#define CW_SOC_LINKS_H

#include "cw_gauge.h"

/* Rates stay those of the rated capacity. A learned one changes how far charge moves SOC. */
#ifdef CW_HAS_CAPACITY
#define capacity_uAh(gauge, cell)                                                                  \
    ((gauge)->capacity.per_uAh ? (gauge)->estimate.capacity_uAh : (cell)->capacity_uAh)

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

/* Where the capacity is unknown and cannot be learned, it may be far from the rating. */
static inline int32_t unfamiliar_centipercent(const cw_gauge *gauge) {
    return gauge->estimate.capacity_flags & CW_CAPACITY_UNFAMILIAR && !gauge->capacity.per_uAh
               ? 2500
               : 0;
}
#else
#define unfamiliar_centipercent(gauge) 0
#define capacity_uAh(gauge, cell) ((cell)->capacity_uAh)
#define charge_gain(gauge, cell) ((cell)->charge_gain)
#define stretched(gauge, cell, value) (value)
#define miscounted(gauge, moved) 0
#endif

#ifdef CW_HAS_PACK
#define HAS_PACK true
#define in_parallel(gauge) ((gauge)->pack.settings.parallel)
#define was_counted(gauge) ((gauge)->pack.counted)
#define top_of(gauge) ((gauge)->pack.top)
#define ends_of(gauge, cell) ((void)(cell), cw_pack_ends(gauge))
#else
#define HAS_PACK false
#define in_parallel(gauge) 1
#define was_counted(gauge) false
#define top_of(gauge) 10000

static inline cw_soc_ends ends_of(const cw_gauge *gauge, const cw_soc_cell *cell) {
    const int32_t *voltages = gauge->soc.observer.voltages;
    const int32_t over = (voltages[0] >> CW_SOC_MEAN_BITS) - cell->full_count;
    const int32_t headroom = cw_max((voltages[1] >> CW_SOC_MEAN_BITS) - cell->empty_count, 0);
    const cw_soc_ends ends = {
        .reserve = cell->reserve_centipercent,
        .cap = headroom < cell->empty_count >> 3 ? headroom * 24000 / cell->empty_count : 10000,
        .empty_under =
            headroom <= cell->empty_count >> 5 ? CW_SOC_ALWAYS : cell->reserve_centipercent + 1000,
        .over_full = over,
        .over_rested = over + (cell->full_count >> 8),
        .tail_rate = cell->tail_rate,
        .full_soc = CW_SOC_ONE,
    };
    return ends;
}
#endif

#endif
