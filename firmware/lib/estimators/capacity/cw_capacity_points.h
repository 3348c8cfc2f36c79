/* Reads capacity from the charge between two points whose SOC is trusted: full, empty, or after a
 * long rest. A pack may never bring its lowest cell to full or to empty, so its own two ends count
 * too. */
#ifndef CW_CAPACITY_POINTS_H
#define CW_CAPACITY_POINTS_H

#include "cw_capacity_view.h"

typedef struct {
    int64_t charge_uAh;
    int32_t soc;
    int32_t sigma; /* 0 for no point. */
} cw_capacity_point;

typedef struct {
    cw_capacity_point anchor;
    cw_capacity_point held; /* A taper or a rest is surest at its end, so it waits here. */
    int32_t since_ms;       /* From the anchor. Time away counts for a 64th. */
    int32_t full_ms, rest_ms;
} cw_capacity_points;

cw_capacity_reading cw_capacity_count(cw_capacity_points *points, const cw_capacity_config *config,
                                      const cw_capacity_view *view);

#endif
