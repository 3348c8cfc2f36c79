#include "cw_capacity_windows.h"

#define WEIGHT_BITS 12

static bool suits(const cw_capacity_window *window, const cw_capacity_view *view) {
    return cw_min(view->now.current_uA, view->now.load_uA) >= window->least_uA &&
           cw_max(view->now.current_uA, view->now.load_uA) <= window->most_uA &&
           !cw_capacity_is_outside(view->mdegC, window->coldest_mdegC, window->hottest_mdegC);
}

static bool has_passed(const cw_capacity_window *window, int level, int32_t voltage_uV) {
    const int32_t level_uV = window->first_uV + level * window->step_uV;
    return window->step_uV > 0 ? voltage_uV >= level_uV : voltage_uV <= level_uV;
}

CW_APART static void add_level(cw_capacity_passage *passage, const cw_capacity_ratings *cell,
                               const cw_capacity_window *window, const cw_capacity_view *view) {
    const int64_t at_uAh =
        cw_capacity_charge_at(view, window->first_uV + passage->level * window->step_uV);
    if (passage->level > 0) {
        const cw_capacity_segment *segment = &window->segments[passage->level - 1];
        const int32_t share = cw_abs(cw_capacity_share(cell, at_uAh - passage->last_uAh));
        const int32_t beyond = cw_max(cw_max(segment->least - share, share - segment->most), 0);
        passage->so_far.share += (int32_t)((int64_t)segment->weight * share >> WEIGHT_BITS);
        /* Beyond what training saw, a quarter of what a segment adds is in doubt. */
        passage->so_far.sigma += (int32_t)((int64_t)segment->weight * beyond >> (WEIGHT_BITS + 2));
    }
    passage->last_uAh = at_uAh;
    passage->level++;
}

bool cw_capacity_pass(cw_capacity_passage *passage, const cw_capacity_ratings *cell,
                      const cw_capacity_window *windows, int count, const cw_capacity_view *view) {
    const int32_t voltage_uV = view->now.voltage_uV;
    if (view->broken) {
        return passage->open = false;
    }
    passage->open = passage->open && suits(&windows[passage->window], view);
    for (int k = 0; k < count && !passage->open; ++k) {
        if (has_passed(&windows[k], 0, voltage_uV) &&
            !has_passed(&windows[k], 0, view->before->voltage_uV) && suits(&windows[k], view)) {
            passage->open = true;
            passage->window = (uint8_t)k;
            passage->level = 0;
            passage->so_far.share = windows[k].intercept;
            passage->so_far.sigma = windows[k].sigma;
        }
    }
    while (passage->open && has_passed(&windows[passage->window], passage->level, voltage_uV)) {
        const cw_capacity_window *window = &windows[passage->window];
        add_level(passage, cell, window, view);
        if (passage->level > CW_CAPACITY_SEGMENTS) {
            if (!cw_is_present(view->mdegC) && window->hottest_mdegC < CW_READING_LIMIT) {
                passage->so_far.sigma *= 2;
            }
            passage->open = false;
            return true;
        }
    }
    return false;
}
