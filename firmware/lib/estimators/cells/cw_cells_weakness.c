#include "cw_divide.h"
#include "cw_gauge.h"
#include "cw_numbers.h"

static int32_t bounded(int32_t distance) {
    return cw_clip(distance, INT16_MIN, INT16_MAX);
}

/* value * scale / divisor, rounded toward 0 and limited. */
CW_SMALL static int32_t scaled(int32_t value, uint32_t scale, int32_t divisor, uint32_t limit) {
    const uint64_t size = cw_divide((uint64_t)cw_abs(value) * scale, (uint32_t)divisor);
    const int32_t limited = (int32_t)(size < limit ? size : limit);
    return value < 0 ? -limited : limited;
}

CW_SMALL static void count_faults(cw_cells *cells, const uint16_t *voltages, int32_t count) {
    cells->first_bad = 0;
    cells->is_faulty = false;
    for (int32_t k = CW_CELLS; k-- > 0;) {
        const int32_t step = k >= count || cw_cells_is_possible(voltages[k]) ? -1 : 1;
        const int32_t faults = cw_clip(cells->faults[k] + step, 0, 2 * CW_CELLS_BAD_FRAMES);
        cells->faults[k] = (uint8_t)faults;
        cells->is_faulty |= faults > 0;
        cells->first_bad = (int16_t)(faults >= CW_CELLS_BAD_FRAMES ? k + 1 : cells->first_bad);
    }
}

typedef struct {
    int32_t step_gain; /* It is 0 if the current made no large step in this frame. */
    int32_t direction; /* The sign of that step. */
    int32_t load;      /* The current over the mean step. */
} frame_current;

static frame_current follow_current(cw_cells *cells, int32_t now_uA, int32_t least_step_uA,
                                    int32_t span_s) {
    int32_t change_uA = 0, step_gain = 0, load = 0;
    if (cw_is_present(now_uA) && cells->seen_s && cw_is_present(cells->before_uA)) {
        change_uA = (int32_t)cw_clip_long((int64_t)now_uA - cells->before_uA, -CW_READING_LIMIT,
                                          CW_READING_LIMIT);
    }
    if (cw_abs(change_uA) >= least_step_uA) {
        const int shift =
            span_s < CW_CELLS_SLOW_FRAME_S ? CW_CELLS_QUICK_STEP_BITS : CW_CELLS_SLOW_STEP_BITS;
        cells->step_uA += (cw_abs(change_uA) - cells->step_uA) >> shift;
        step_gain = 1 << (CW_CELLS_GAIN_BITS - shift);
    }
    if (cw_is_present(now_uA) && cells->step_uA) {
        load = scaled(now_uA, 1 << CW_CELLS_LOAD_BITS, cells->step_uA, CW_CELLS_HEAVIEST_LOAD);
    }
    cells->before_uA = now_uA;
    const frame_current current = {step_gain, change_uA < 0 ? -1 : 1, load};
    return current;
}

/* Moves each cell's sag toward what this step showed, and its offset toward what it would show at
 * rest. The dither lets small gains move a value. */
static void learn(cw_cells *cells, const cw_cells_config *config, const cw_sample *sample,
                  int32_t count, int32_t span_s) {
    const int32_t now_uA = sample->current_uA, centre = cells->centre;
    const int32_t dither = cells->dither =
        (int16_t)(((int32_t)cells->dither * CW_CELLS_DITHER_MULTIPLIER +
                   CW_CELLS_DITHER_INCREMENT) &
                  ((1 << CW_CELLS_GAIN_BITS) - 1));
    const frame_current current = follow_current(cells, now_uA, config->least_step_uA, span_s);
    cells->seen_s = (int16_t)cw_min(cells->seen_s + span_s, CW_CELLS_MEMORY_S);

    const int32_t gain = (span_s << CW_CELLS_GAIN_BITS) / cells->seen_s;
    for (int32_t k = 0; k < count; ++k) {
        if (cw_cells_is_possible(sample->cell_100uV[k])) {
            const int32_t distance =
                bounded((sample->cell_100uV[k] - centre) * (1 << CW_CELLS_DISTANCE_BITS));
            int32_t sag = cells->sags[k];
            if (current.step_gain) {
                const int32_t moved = bounded((distance - cells->before[k]) * current.direction);
                sag += ((moved - sag) * current.step_gain + dither) >> CW_CELLS_GAIN_BITS;
                cells->sags[k] = (int16_t)sag;
            }
            const int32_t offset = cells->offsets[k];
            const int32_t open_circuit =
                bounded(distance - ((sag * current.load) >> CW_CELLS_LOAD_BITS));
            cells->offsets[k] = (int16_t)(offset + (((open_circuit - offset) * gain + dither) >>
                                                    CW_CELLS_GAIN_BITS));
            cells->before[k] = (int16_t)distance;
        }
    }
}

/* What a cell must exceed to stand out: the floor, plus some of the others' mean distances from the
 * centre. */
CW_APART static int32_t threshold(const int16_t *values, int32_t count, int32_t floor) {
    int32_t total = 0, largest = 0;
    for (int32_t k = 0; k < count; ++k) {
        const int32_t size = cw_abs(values[k]);
        total += size;
        largest = cw_max(largest, size);
    }
    return floor + CW_CELLS_SCATTERS * ((total - largest) / (count - 1));
}

static int32_t excess_of(const cw_cells *cells, int32_t k, int32_t low_threshold,
                         int32_t sag_threshold) {
    const int32_t excess =
        cw_max(-(int32_t)cells->offsets[k] - low_threshold, cells->sags[k] - sag_threshold);
    return cells->faults[k] < CW_CELLS_BAD_FRAMES ? excess : CW_CELLS_RULED_OUT;
}

/* A suspect is named once it has stood out for two observed hours, and stays so until it has not
 * for as long. */
CW_APART static void judge(cw_gauge *gauge, int32_t floor, int32_t count, int32_t span_s) {
    cw_cells *cells = &gauge->cells;
    cw_estimate *estimate = &gauge->estimate;
    const int32_t low_threshold = threshold(cells->offsets, count, floor);
    const int32_t sag_threshold = threshold(cells->sags, count, floor);
    int32_t worst = 0, most = INT32_MIN;
    for (int32_t k = 0; k < count; ++k) {
        const int32_t excess = excess_of(cells, k, low_threshold, sag_threshold);
        if (excess > most) {
            most = excess;
            worst = k;
        }
    }
    const int32_t suspect = cells->evidence_s && cells->suspect < count ? cells->suspect : worst;
    const int32_t excess = excess_of(cells, suspect, low_threshold, sag_threshold);
    const bool holds = excess >= cw_max(estimate->weak_cell ? -(floor >> 1) : 0, most - floor);
    const int32_t evidence_s =
        cw_clip(cells->evidence_s + (holds ? span_s : -span_s), 0, CW_CELLS_EVIDENCE_S);
    cells->suspect = (int16_t)suspect;
    cells->evidence_s = (int16_t)evidence_s;

    const bool is_named = evidence_s == CW_CELLS_EVIDENCE_S || (estimate->weak_cell && evidence_s);
    const int32_t offset = cells->offsets[suspect], sag = cells->sags[suspect];
    estimate->weak_cell = (int16_t)(is_named ? suspect + 1 : 0);
    estimate->weak_offset_100uV = (int16_t)(is_named ? offset >> CW_CELLS_DISTANCE_BITS : 0);
    estimate->weak_resistance_uOhm = estimate->weak_cause = 0;
    if (is_named && cells->step_uA) {
        const int32_t least = cw_min(excess, 0);
        estimate->weak_resistance_uOhm =
            scaled(sag, CW_CELLS_UOHM_UA_PER_SAG, cells->step_uA, CW_READING_LIMIT);
        estimate->weak_cause =
            (uint8_t)((-offset - low_threshold >= least ? CW_WEAK_LOW_CHARGE : 0) |
                      (sag - sag_threshold >= least ? CW_WEAK_HIGH_RESISTANCE : 0));
    }
}

void cw_cells_follow(cw_gauge *gauge, const cw_cells_config *config, const cw_sample *sample,
                     int32_t count, int32_t span_s) {
    cw_cells *cells = &gauge->cells;
    if (cells->is_faulty) {
        count_faults(cells, sample->cell_100uV, count);
    }
    if (cells->spread >= 0) {
        learn(cells, config, sample, count, span_s);
        cells->unjudged_s = (int16_t)(cells->unjudged_s + span_s);
        if (cells->unjudged_s >= CW_CELLS_JUDGED_EVERY_S) {
            judge(gauge, config->floor, count, cells->unjudged_s);
            cells->unjudged_s = 0;
        }
    }
}
