#include "cw_divide.h"
#include "cw_gauge.h"

#ifdef CW_HAS_PACK
#define HAS_PACK true
#else
#define HAS_PACK false
#endif

static bool is_cell_full(const cw_capacity_ratings *cell, const cw_capacity_moment *now) {
    return now->voltage_uV >= cell->full_uV &&
           (int64_t)now->current_uA * CW_CAPACITY_TAIL_PARTS <= cell->rated_uAh;
}

static void find_by_ocv(cw_capacity_point *point, const cw_capacity_config *config,
                        int32_t voltage_uV) {
    for (int k = 1; k < config->rest_point_count; ++k) {
        const cw_capacity_rest_point *high = &config->rest_points[k], *low = high - 1;
        if (low->voltage_uV <= voltage_uV && voltage_uV < high->voltage_uV) {
            const int32_t part =
                cw_ratio(voltage_uV - low->voltage_uV, high->voltage_uV - low->voltage_uV);
            point->soc = low->soc + (int32_t)(((int64_t)(high->soc - low->soc) * part) >> 30);
            point->sigma = low->sigma;
            return;
        }
    }
}

/* Fills in the reading if there is one, and moves the anchor. */
static void settle(cw_capacity_points *points, const cw_capacity_ratings *cell,
                   const cw_capacity_point *ended, cw_capacity_reading *reading) {
    const cw_capacity_point *anchor = &points->anchor;
    const int32_t span = cw_abs(ended->soc - anchor->soc);
    const int32_t aged_sigma = anchor->sigma + (points->since_ms >> CW_CAPACITY_DRIFT_BITS);
    if (anchor->sigma && span >= CW_CAPACITY_LEAST_SPAN) {
        const int32_t moved = cw_capacity_share(cell, ended->charge_uAh - anchor->charge_uAh);
        const uint32_t onward = (uint32_t)cw_max(ended->soc > anchor->soc ? moved : -moved, 0);
        reading->share = (int32_t)((onward << 14) / (uint32_t)(span >> 2));
        reading->sigma = ((aged_sigma + ended->sigma) << 14) / (span >> 2);
    }
    /* An anchor is kept through short stops, so that their spans add up. */
    if (!anchor->sigma || span >= CW_CAPACITY_LEAST_SPAN || ended->sigma < aged_sigma) {
        points->anchor = *ended;
        points->since_ms = 0;
    }
}

/* Advances the timers. Returns true if the count can no longer be trusted. */
static bool keep_time(cw_capacity_points *points, const cw_capacity_ratings *cell,
                      const cw_capacity_view *view) {
    const cw_capacity_moment *now = &view->now, *before = view->before;
    const bool tapering = (is_cell_full(cell, now) || (HAS_PACK && view->top)) &&
                          (view->resting || now->current_uA > 0);
    int32_t passed_ms = view->passed_ms;
    bool lost = view->unfamiliar && !view->resting;
    points->full_ms = tapering ? cw_min(points->full_ms + passed_ms, CW_CAPACITY_FULL_DWELL_MS) : 0;
    points->rest_ms = view->resting ? cw_min(points->rest_ms + passed_ms, CW_CAPACITY_REST_MS) : 0;
    if (view->broken) {
        /* A count outlasts a break only if the cell seems to have rested through it. */
        lost = view->away_s < 0 || !view->resting ||
               !cw_capacity_is_rest(cell, before->current_uA) ||
               cw_abs(now->voltage_uV - before->voltage_uV) >= before->voltage_uV >> 5;
        points->full_ms = tapering && view->resting ? CW_CAPACITY_FULL_DWELL_MS : 0;
        points->rest_ms =
            lost ? 0
                 : cw_min(points->rest_ms + 1000 * cw_min(view->away_s, CW_CAPACITY_REST_MS / 1000),
                          CW_CAPACITY_REST_MS);
        passed_ms = CW_CAPACITY_AWAY_MS_A_SECOND * cw_max(view->away_s, 0);
    }
    points->since_ms = cw_min(points->since_ms + passed_ms, CW_CAPACITY_OLDEST_MS);
    return lost;
}

/* Fills in the point of a taper or a long rest, if one is under way. */
static void lasting_point(cw_capacity_point *point, const cw_capacity_points *points,
                          const cw_capacity_config *config, const cw_capacity_view *view,
                          bool full) {
    const cw_capacity_ratings *cell = &config->cell;
    const cw_capacity_moment *now = &view->now;
    if (HAS_PACK && full && !is_cell_full(cell, now)) {
        /* The further the lowest cell is from full at the end of a charge, the less its voltage
         * says. */
        point->soc = view->top;
        point->sigma = CW_CAPACITY_TOP_SIGMA + ((CW_CAPACITY_ONE - view->top) >> 3);
    } else if (full) {
        const int32_t to_come = cw_capacity_share(cell, cw_max(now->current_uA, 0)) >> 2;
        point->soc = CW_CAPACITY_ONE - to_come;
        point->sigma = CW_CAPACITY_FULL_SIGMA + to_come;
    } else if (points->rest_ms == CW_CAPACITY_REST_MS && !view->unfamiliar) {
        find_by_ocv(point, config, now->voltage_uV);
    }
}

/* Fills in the point of a cell that has just passed its empty voltage, or else of a pack that is
 * near its own cut-off. Returns true if there is one. */
static bool end_of_discharge(cw_capacity_point *point, const cw_capacity_config *config,
                             const cw_capacity_view *view) {
    const cw_capacity_ratings *cell = &config->cell;
    const cw_capacity_seen *seen = &config->seen;
    const cw_capacity_moment *now = &view->now;
    if (now->voltage_uV <= cell->empty_uV && cell->empty_uV < view->before->voltage_uV &&
        !view->broken && !view->unfamiliar && !view->resting && now->current_uA < 0 &&
        now->current_uA >= -seen->heaviest_uA) {
        point->charge_uAh = cw_capacity_charge_at(view, cell->empty_uV);
        point->soc = seen->empty_soc;
        point->sigma =
            seen->empty_sigma + (cw_abs(now->load_uA + seen->usual_uA) > (seen->usual_uA >> 2)
                                     ? CW_CAPACITY_UNUSUAL_SIGMA
                                     : 0);
        return true;
    }
    if (HAS_PACK && view->bottom && !view->broken && !view->unfamiliar && !view->resting &&
        now->current_uA < 0) {
        point->soc = view->bottom;
        point->sigma = CW_CAPACITY_UNUSUAL_SIGMA + (view->bottom >> 3);
        return true;
    }
    return false;
}

cw_capacity_reading cw_capacity_count(cw_capacity_points *points, const cw_capacity_config *config,
                                      const cw_capacity_view *view) {
    const cw_capacity_ratings *cell = &config->cell;
    const bool lost = keep_time(points, cell, view);
    const bool full = points->full_ms == CW_CAPACITY_FULL_DWELL_MS && !view->unfamiliar;

    cw_capacity_point point = {view->now.charge_uAh, 0, 0};
    lasting_point(&point, points, config, view, full);

    /* A charge that a break cuts short has no end to wait for. */
    cw_capacity_reading reading = {0, 0};
    if (points->held.sigma && (lost || !point.sigma) &&
        !(view->broken && view->before->current_uA > 0 &&
          !cw_capacity_is_rest(cell, view->before->current_uA))) {
        settle(points, cell, &points->held, &reading);
    }
    if (lost) {
        points->anchor.sigma = 0;
    }
    points->held = point;
    if (full && view->resting) {
        settle(points, cell, &point, &reading);
        points->held.sigma = 0;
    } else if (end_of_discharge(&point, config, view)) {
        settle(points, cell, &point, &reading);
    }
    return reading;
}
