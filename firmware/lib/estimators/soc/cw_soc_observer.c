#include "cw_soc_observer.h"

#include "cw_divide.h"

#define MEAN_ONE (INT32_C(1) << CW_SOC_MEAN_BITS)
#define OLDEST_MS INT32_C(1000000)
#define VARIANCE_FLOOR 4096
#define STUCK_VOLTAGE 128
#define STUCK_CURRENT 3
#define COLDEST_MDEGC INT32_C(-60000)
#define HOTTEST_MDEGC INT32_C(125000)
#define TEMPERATURE 11
#define HAS_TEMPERATURE 12
#define TEMPERATURE_BITS 8

static const int32_t memory_ms[] = {8000, 30000, 120000, 500000};

/* Toward zero. */
static int32_t quotient(int64_t dividend, int32_t divisor) {
    const int32_t size =
        (int32_t)cw_divide_long((uint64_t)(dividend < 0 ? -dividend : dividend), (uint32_t)divisor);
    return dividend < 0 ? -size : size;
}

/* The remainder is under 2^16, so two short divisions do. */
static int32_t frame_mean(int32_t sum, int32_t length_ms) {
    return sum / length_ms * MEAN_ONE + sum % length_ms * MEAN_ONE / length_ms;
}

static void blend(int32_t *mean, int32_t value, int32_t share) {
    *mean += (int32_t)(((int64_t)(value - *mean) * share + (1L << 15)) >> 16);
}

/* A reading is stuck if it stays the same while the other shows that it should not. */
static bool is_stuck(cw_soc_observer *observer, const cw_soc_cell *cell, int32_t v, int32_t frame_v,
                     int32_t frame_i) {
    const int32_t last_v = observer->last_v, last_i = observer->last_i;
    const int32_t change_v = (frame_v >> CW_SOC_MEAN_BITS) - last_v;
    const int32_t change_i = (frame_i >> CW_SOC_MEAN_BITS) - last_i;
    int32_t frozen = observer->frozen, jumps = observer->jumps;
    if (frame_v != last_v * MEAN_ONE || v >= cell->full_count) {
        frozen = 0;
    } else if ((int64_t)cw_abs(change_i) * cell->rate_gain > CW_SOC_ONE / 4) {
        frozen += STUCK_VOLTAGE / 2;
    } else if ((int64_t)cw_abs(last_i) * cell->rate_gain > CW_SOC_ONE / 10) {
        frozen += 1;
    }
    if (frame_i != last_i * MEAN_ONE) {
        jumps = 0;
    } else if (cw_abs(change_v) > last_v >> 8 && change_v * jumps <= 0) {
        jumps = cw_min(cw_abs(jumps) + 1, STUCK_CURRENT) * (change_v > 0 ? 1 : -1);
    }
    observer->frozen = (uint8_t)cw_min(frozen, STUCK_VOLTAGE);
    observer->jumps = (int8_t)jumps;
    observer->last_v = (int16_t)(last_v + change_v);
    observer->last_i = (int16_t)(last_i + change_i);
    return frozen >= STUCK_VOLTAGE || cw_abs(jumps) == STUCK_CURRENT;
}

/* A point for each 1/512 of the voltage, beyond what a cell gains as it relaxes. */
CW_SMALL static uint8_t risen(const cw_soc_observer *observer, const cw_soc_cell *cell) {
    const int32_t last_v = observer->last_v,
                  load = cw_max(cw_abs(observer->last_i), cw_abs(observer->i));
    if (last_v == 0 || (int64_t)load * cell->rate_gain > CW_SOC_ONE / 25) {
        return 0;
    }
    return (uint8_t)cw_clip((observer->v - last_v) * 512 / last_v - 2, 0, 100);
}

/* Neighbouring means are nearly equal, so the network gets their differences, in sixteenths of a
 * count. */
static void describe(const cw_soc_observer *observer, int32_t v, int32_t i, int32_t *features) {
    const int32_t *voltages = observer->voltages, *currents = observer->currents;
    const int shift = CW_SOC_MEAN_BITS - 4;
    features[0] = (v * MEAN_ONE - voltages[0]) >> shift;
    features[1] = (voltages[0] - voltages[1]) >> shift;
    features[2] = (voltages[1] - voltages[2]) >> shift;
    features[3] = voltages[2] >> shift;
    features[4] = (i * MEAN_ONE - currents[0]) >> shift;
    features[5] = (currents[0] - currents[1]) >> shift;
    features[6] = (currents[1] - currents[2]) >> shift;
    features[7] = (currents[2] - currents[3]) >> shift;
    features[8] = currents[2] >> shift;

    /* How much the current varies, and the resistance that the voltage shows as it does. */
    const int32_t square = (int32_t)((int64_t)currents[1] * currents[1] >> 2 * CW_SOC_MEAN_BITS);
    const int32_t product = (int32_t)((int64_t)voltages[1] * currents[1] >> 2 * CW_SOC_MEAN_BITS);
    const int32_t variance = cw_max(observer->mean_ii - square, 0);
    features[9] = 16 * (int32_t)cw_square_root((uint32_t)variance);
    features[10] =
        quotient((int64_t)(observer->mean_vi - product) * 2048, variance + VARIANCE_FLOOR);
    features[14] = (INT32_C(30000) << 16) / (30000 + observer->age_ms);
    features[15] = (INT32_C(30000) << 16) / (300000 + observer->age_ms);
}

void cw_soc_close_frame(cw_soc_observer *observer, const cw_soc_cell *cell,
                        const cw_input_scaling *scalings, int32_t temperature,
                        cw_soc_frame *frame) {
    const int32_t length_ms = observer->length_ms, age_ms = observer->age_ms;
    const int32_t frame_v = frame_mean(observer->sum_v, length_ms);
    const int32_t frame_i = frame_mean(observer->sum_i, length_ms);
    frame->length_ms = length_ms;
    frame->age_ms = age_ms;
    frame->risen = observer->started ? 0 : risen(observer, cell);
    frame->stuck = is_stuck(observer, cell, observer->v, frame_v, frame_i);
    const bool known =
        cell->uses_temperature && temperature >= COLDEST_MDEGC && temperature <= HOTTEST_MDEGC;
    const int32_t warmth = known ? temperature * (1 << TEMPERATURE_BITS) : 0;
    if (!known || !observer->had_temperature) {
        observer->mean_temperature = warmth;
    }
    observer->had_temperature = known;
    for (int k = 0; k < 4; ++k) {
        const int32_t span_ms = cw_min(age_ms, memory_ms[k]) + length_ms;
        const int32_t share = (int32_t)(((uint32_t)length_ms << 16) / (uint32_t)span_ms);
        blend(&observer->currents[k], frame_i, share);
        if (k < 3) {
            blend(&observer->voltages[k], frame_v, share);
        }
        if (k == 1) {
            blend(&observer->mean_ii, quotient(observer->sum_ii, length_ms), share);
            blend(&observer->mean_vi, quotient(observer->sum_vi, length_ms), share);
        }
        if (k == 2) {
            blend(&observer->mean_temperature, warmth, share);
        }
    }

    int32_t features[CW_SOC_FEATURES];
    describe(observer, observer->v, observer->i, features);
    features[TEMPERATURE] = known ? temperature : scalings[TEMPERATURE].middle;
    features[HAS_TEMPERATURE] = known ? 1024 : 0;
    /* After a start, whether the cell warms or cools tells of the load that went before. */
    features[13] = (warmth - observer->mean_temperature) >> TEMPERATURE_BITS;
    bool clamped = false;
    for (int k = 0; k < CW_SOC_FEATURES; ++k) {
        frame->inputs[k] = (int16_t)cw_scale(&scalings[k], features[k], &clamped);
    }
    const bool beyond =
        known && (temperature < cell->coldest_mdegC || temperature > cell->hottest_mdegC);
    frame->flags =
        (uint16_t)((clamped ? CW_SOC_OUT_OF_RANGE : 0) | (beyond ? CW_SOC_UNVALIDATED : 0) |
                   (cell->needs_temperature && !known ? CW_SOC_BAD_READING : 0));

    observer->started = true;
    observer->age_ms = frame->stuck ? 0 : cw_min(age_ms + length_ms, OLDEST_MS);
    observer->due_ms =
        (uint16_t)cw_min(cw_max(observer->age_ms / 4, CW_SOC_SHORTEST_FRAME_MS), CW_SOC_FRAME_MS);
    observer->sum_ii = observer->sum_vi = 0;
    observer->sum_v = observer->sum_i = observer->length_ms = 0;
}
