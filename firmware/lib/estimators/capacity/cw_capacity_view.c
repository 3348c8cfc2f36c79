#include "cw_capacity_view.h"

#include "cw_divide.h"

int32_t cw_capacity_share(const cw_capacity_ratings *cell, int64_t charge_uAh) {
    const int64_t reach_uAh = 2 * (int64_t)cell->rated_uAh;
    return (int32_t)(cw_clip_long(charge_uAh, -reach_uAh, reach_uAh) * cell->per_uAh >> 28);
}

int64_t cw_capacity_charge_at(const cw_capacity_view *view, int32_t level_uV) {
    const cw_capacity_moment *before = view->before;
    const int32_t part = cw_ratio(cw_abs(level_uV - before->voltage_uV),
                                  cw_abs(view->now.voltage_uV - before->voltage_uV));
    const int32_t moved_uAh =
        (int32_t)cw_clip_long(view->now.charge_uAh - before->charge_uAh, -(1L << 30), 1L << 30);
    return before->charge_uAh + ((int64_t)moved_uAh * part >> 30);
}
