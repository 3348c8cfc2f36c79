#include "cw_gauge.h"
#include "cw_numbers.h"

/* A few bad sensors are left out. With many, the fault is in the wiring, and the rest cannot be
 * believed. */
static int32_t scan(cw_cells *cells, const uint16_t *voltages, int32_t count) {
    int32_t low = UINT16_MAX, high = 0, total = 0, good = count;
    for (int32_t k = 0; k < count; ++k) {
        const int32_t voltage = voltages[k];
        total += voltage;
        /* Most readings lie between two that were possible, and need no other test. */
        if (voltage < low || voltage > high) {
            if (cw_cells_is_possible(voltage)) {
                low = cw_min(low, voltage);
                high = cw_max(high, voltage);
            } else {
                total -= voltage;
                good--;
            }
        }
    }
    cells->is_faulty |= good < count;
    if (good < 2 || count - good > cw_max(count >> CW_CELLS_TOLERATED_BITS, 1)) {
        return CW_CELLS_DISTRUSTED;
    }
    cells->centre = good > 2 ? (total - low - high) / (good - 2) : total / 2;
    return high - low;
}

/* From all the cells, or else as given, or else from the lowest and highest. It sets the centre
 * too. */
static int32_t spread_of(cw_cells *cells, const cw_sample *sample, int32_t count) {
    const int32_t low_uV = sample->lowest_cell_uV, high_uV = sample->highest_cell_uV;
    int32_t spread = CW_CELLS_ABSENT;
    cells->centre = 0;
    if (count > 0) {
        return scan(cells, sample->cell_100uV, count);
    }
    if (cw_cells_is_possible(low_uV / CW_CELLS_UV_PER_COUNT) &&
        cw_cells_is_possible(high_uV / CW_CELLS_UV_PER_COUNT) && low_uV <= high_uV) {
        spread = (high_uV - low_uV + CW_CELLS_UV_PER_COUNT / 2) / CW_CELLS_UV_PER_COUNT;
        cells->centre = (low_uV + high_uV) / (2 * CW_CELLS_UV_PER_COUNT);
    }
    return sample->spread_uV > 0
               ? (int32_t)(((uint32_t)sample->spread_uV + CW_CELLS_UV_PER_COUNT / 2) /
                           CW_CELLS_UV_PER_COUNT)
               : spread;
}

static int32_t whole_seconds(cw_gauge *gauge) {
    if (gauge->estimate.clock_flags & ~CW_CLOCK_GAP) {
        return cw_clock_away_s(gauge);
    }
    const uint32_t total_ms = gauge->clock.interval_ms + gauge->cells.carried_ms;
    gauge->cells.carried_ms = (uint16_t)(total_ms % 1000);
    return (int32_t)(total_ms / 1000);
}

/* The time since the reading before. After a gap, it is that of the one before the gap. */
static int16_t take_pace_s(cw_cells *cells) {
    const int16_t since_s =
        (int16_t)cw_min(cells->since_s + cells->elapsed_s, CW_CELLS_LONGEST_PACE_S);
    const int16_t before_s = cells->before_s;
    cells->since_s = since_s;
    if (!cells->elapsed_s || cells->spread == CW_CELLS_ABSENT) {
        return 0;
    }
    cells->since_s = 0;
    cells->before_s = since_s;
    return before_s ? (int16_t)cw_min(since_s, cw_max(before_s, CW_CELLS_USUAL_PACE_S)) : since_s;
}

void cw_cells_update(cw_gauge *gauge, const cw_cells_config *config, const cw_sample *sample) {
    cw_cells *cells = &gauge->cells;
    const int32_t count = cw_min(sample->cell_count, config->room);
    const int32_t spread = spread_of(cells, sample, count);
    cells->spread = (int16_t)(spread > CW_CELLS_WIDEST ? CW_CELLS_DISTRUSTED : spread);
    cells->elapsed_s = whole_seconds(gauge);
    cells->pace_s = take_pace_s(cells);

    const int32_t silent_s = cells->silent_s + cw_min(cells->elapsed_s, CW_CELLS_USUAL_PACE_S);
    cells->silent_s = (int16_t)(cells->spread < 0 ? cw_min(silent_s, CW_CELLS_SILENCE_S) : 0);
    cells->frame_s = (int16_t)(cells->frame_s + (count > 0 ? cells->pace_s : 0));
    if (cells->frame_s >= CW_CELLS_FRAME_S) {
        cw_cells_follow(gauge, config, sample, count,
                        cw_min(cells->frame_s, CW_CELLS_LONGEST_FRAME_S));
        cells->frame_s = 0;
    }
    gauge->estimate.spread_100uV = (int16_t)cw_max(cells->spread, -1);
    gauge->estimate.bad_sensor =
        (int16_t)(cells->first_bad ? cells->first_bad : -(cells->silent_s == CW_CELLS_SILENCE_S));
}

bool cw_cells_accepts(const cw_gauge *gauge, const cw_cells_config *config, int32_t tag,
                      int32_t value) {
    (void)gauge;
    if (tag == CW_TAG_WEAK_CELL) {
        return value <= config->room;
    }
    return tag != CW_TAG_SUSPECT_CELL || value < config->room;
}
