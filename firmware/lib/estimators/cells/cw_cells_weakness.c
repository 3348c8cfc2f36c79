#include "cw_divide.h"
#include "cw_gauge.h"
#include "cw_numbers.h"

#define MEMORY_S (6 * 3600)
#define EVIDENCE_S (2 * 3600)
#define JUDGED_EVERY_S 600
#define SLOW_FRAME_S 120
#define SCATTERS 3
#define BAD_FRAMES 16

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
        const int32_t faults = cw_clip(cells->faults[k] + step, 0, 2 * BAD_FRAMES);
        cells->faults[k] = (uint8_t)faults;
        cells->is_faulty |= faults > 0;
        cells->first_bad = (int16_t)(faults >= BAD_FRAMES ? k + 1 : cells->first_bad);
    }
}

/* Gains are in Q14. The dither lets small ones move a value. */
static void learn(cw_cells *cells, const cw_cells_config *config, const cw_sample *sample,
                  int32_t count, int32_t span_s) {
    const int32_t now_uA = sample->current_uA, centre = cells->centre;
    const int32_t dither = cells->dither = (int16_t)((cells->dither * 25173 + 13849) & 0x3FFF);
    int32_t change_uA = 0, step_gain = 0, load = 0; /* The load is in Q8 mean steps. */
    if (cw_is_present(now_uA) && cells->seen_s && cw_is_present(cells->before_uA)) {
        change_uA = (int32_t)cw_clip_long((int64_t)now_uA - cells->before_uA, -CW_READING_LIMIT,
                                          CW_READING_LIMIT);
    }
    if (cw_abs(change_uA) >= config->least_step_uA) {
        const int shift = span_s < SLOW_FRAME_S ? 6 : 3;
        cells->step_uA += (cw_abs(change_uA) - cells->step_uA) >> shift;
        step_gain = 1 << (14 - shift);
    }
    if (cw_is_present(now_uA) && cells->step_uA) {
        load = scaled(now_uA, 256, cells->step_uA, 1024);
    }
    cells->before_uA = now_uA;
    cells->seen_s = (int16_t)cw_min(cells->seen_s + span_s, MEMORY_S);

    const int32_t gain = (span_s << 14) / cells->seen_s, direction = change_uA < 0 ? -1 : 1;
    for (int32_t k = 0; k < count; ++k) {
        if (cw_cells_is_possible(sample->cell_100uV[k])) {
            const int32_t distance = bounded(8 * (sample->cell_100uV[k] - centre));
            int32_t sag = cells->sags[k];
            if (step_gain) {
                const int32_t moved = bounded((distance - cells->before[k]) * direction);
                sag += ((moved - sag) * step_gain + dither) >> 14;
                cells->sags[k] = (int16_t)sag;
            }
            const int32_t offset = cells->offsets[k];
            const int32_t rested = bounded(distance - (sag * load >> 8));
            cells->offsets[k] = (int16_t)(offset + (((rested - offset) * gain + dither) >> 14));
            cells->before[k] = (int16_t)distance;
        }
    }
}

/* The floor, plus some of the others' mean distances from the centre. */
CW_APART static int32_t bar(const int16_t *values, int32_t count, int32_t floor) {
    int32_t total = 0, largest = 0;
    for (int32_t k = 0; k < count; ++k) {
        const int32_t size = cw_abs(values[k]);
        total += size;
        largest = cw_max(largest, size);
    }
    return floor + SCATTERS * ((total - largest) / (count - 1));
}

static int32_t excess_of(const cw_cells *cells, int32_t k, int32_t low_bar, int32_t sag_bar) {
    const int32_t excess = cw_max(-cells->offsets[k] - low_bar, cells->sags[k] - sag_bar);
    return cells->faults[k] < BAD_FRAMES ? excess : 2 * INT16_MIN;
}

CW_APART static void judge(cw_gauge *gauge, int32_t floor, int32_t count, int32_t span_s) {
    cw_cells *cells = &gauge->cells;
    cw_estimate *estimate = &gauge->estimate;
    const int32_t low_bar = bar(cells->offsets, count, floor),
                  sag_bar = bar(cells->sags, count, floor);
    int32_t worst = 0, most = INT32_MIN;
    for (int32_t k = 0; k < count; ++k) {
        const int32_t excess = excess_of(cells, k, low_bar, sag_bar);
        if (excess > most) {
            most = excess;
            worst = k;
        }
    }
    const int32_t suspect = cells->evidence_s && cells->suspect < count ? cells->suspect : worst;
    const int32_t excess = excess_of(cells, suspect, low_bar, sag_bar);
    const bool holds = excess >= cw_max(estimate->weak_cell ? -(floor >> 1) : 0, most - floor);
    const int32_t evidence_s =
        cw_clip(cells->evidence_s + (holds ? span_s : -span_s), 0, EVIDENCE_S);
    cells->suspect = (int16_t)suspect;
    cells->evidence_s = (int16_t)evidence_s;

    const bool is_named = evidence_s == EVIDENCE_S || (estimate->weak_cell && evidence_s);
    const int32_t offset = cells->offsets[suspect], sag = cells->sags[suspect];
    estimate->weak_cell = (int16_t)(is_named ? suspect + 1 : 0);
    estimate->weak_offset_100uV = (int16_t)(is_named ? offset >> 3 : 0);
    estimate->weak_resistance_uOhm = estimate->weak_cause = 0;
    if (is_named && cells->step_uA) {
        const int32_t least = cw_min(excess, 0);
        estimate->weak_resistance_uOhm = scaled(sag, 12500000, cells->step_uA, CW_READING_LIMIT);
        estimate->weak_cause = (uint8_t)((-offset - low_bar >= least ? CW_WEAK_LOW_CHARGE : 0) |
                                         (sag - sag_bar >= least ? CW_WEAK_HIGH_RESISTANCE : 0));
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
        if (cells->unjudged_s >= JUDGED_EVERY_S) {
            judge(gauge, config->floor, count, cells->unjudged_s);
            cells->unjudged_s = 0;
        }
    }
}
