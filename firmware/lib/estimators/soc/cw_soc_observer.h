/* The observer's view of a cell: samples are averaged into frames, and frames into running means.
 */
#ifndef CW_SOC_OBSERVER_H
#define CW_SOC_OBSERVER_H

#include "cw_scaling.h"
#include "cw_soc_cell.h"

#define CW_SOC_MEAN_BITS 14
#define CW_SOC_SHORTEST_FRAME_MS 1000
#define CW_SOC_FRAME_MS 10000
#define CW_SOC_LONGEST_WEIGHT_MS 55000
#define CW_SOC_BLIND_MS 30000 /* With no usable reading for this long, the means start again. */

typedef struct {
    int64_t sum_ii, sum_vi; /* The open frame: counts, weighed by milliseconds. */
    int32_t sum_v, sum_i;
    int32_t voltages[3], currents[4]; /* Means of counts, in Q14, from the shortest memory up. */
    int32_t mean_ii, mean_vi;
    int32_t mean_temperature; /* Q8 millidegrees. */
    int32_t age_ms;
    uint16_t length_ms, due_ms, blind_ms;
    int16_t last_v, last_i; /* The means of the frame before. */
    int16_t v, i;           /* The latest sample. */
    uint8_t frozen;
    int8_t jumps;
    bool started, had_temperature;
} cw_soc_observer;

typedef struct {
    int32_t length_ms, age_ms;
    int16_t inputs[CW_SOC_FEATURES],
        outputs[4]; /* Each on a 4-byte boundary, as the network wants. */
    uint16_t flags; /* CW_SOC_ flags. */
    uint8_t risen;  /* Points of SOC that a resting cell may have gained in a break. */
    bool stuck;
} cw_soc_frame;

/* Adds a usable sample, in counts. Returns true if that fills the frame. */
static inline bool cw_soc_observe(cw_soc_observer *observer, int32_t v, int32_t i,
                                  int32_t weight_ms) {
    observer->blind_ms = 0;
    observer->v = (int16_t)v;
    observer->i = (int16_t)i;
    if (!observer->started) {
        observer->sum_ii = observer->sum_vi = 0;
        observer->sum_v = observer->sum_i = observer->age_ms = 0;
        observer->length_ms = observer->due_ms = 0;
        weight_ms = CW_SOC_SHORTEST_FRAME_MS;
    }
    observer->length_ms = (uint16_t)(observer->length_ms + weight_ms);
    observer->sum_v += v * weight_ms;
    observer->sum_i += i * weight_ms;
    observer->sum_ii += (int64_t)i * (i * weight_ms);
    observer->sum_vi += (int64_t)v * (i * weight_ms);
    return observer->length_ms >= observer->due_ms;
}

/* Fills all of `frame` but its outputs, and opens the next. */
void cw_soc_close_frame(cw_soc_observer *observer, const cw_soc_cell *cell,
                        const cw_input_scaling *scalings, int32_t temperature, cw_soc_frame *frame);

#endif
