#include "cw_divide.h"
#include "cw_gauge.h"

/* The mean of the nearest, by squared distance. Of two equally near, the earlier counts. */
static int32_t mean_of_nearest(const cw_crossings_neighbours *table, const int16_t *features,
                               int size) {
    uint64_t distances[CW_CROSSINGS_MOST_NEIGHBOURS + 1];
    int32_t capacities_uAh[CW_CROSSINGS_MOST_NEIGHBOURS + 1];
    const int16_t *next = table->features;
    int kept = 0;
    for (unsigned row = 0; row < table->count; ++row) {
        uint64_t distance = 0;
        for (int i = 0; i < size; ++i) {
            const int32_t gap = *next++ - features[i];
            distance += (uint32_t)(gap * gap);
        }
        int place = kept;
        for (; place > 0 && distances[place - 1] > distance; --place) {
            distances[place] = distances[place - 1];
            capacities_uAh[place] = capacities_uAh[place - 1];
        }
        distances[place] = distance;
        capacities_uAh[place] = table->capacities_uAh[row];
        kept += kept < table->nearest;
    }
    uint64_t total_uAh = 0;
    for (int k = 0; k < kept; ++k) {
        total_uAh += (uint32_t)capacities_uAh[k];
    }
    return (int32_t)cw_divide(total_uAh, table->nearest);
}

/* Times are nearly in proportion, so the network gets the last voltage's, and how far each other is
 * from that. */
CW_APART static void predict(cw_estimate *estimate, const cw_crossings_config *config,
                             const int16_t *times, int size) {
    union {
        int16_t values[CW_CROSSINGS_MOST_FEATURES];
        int32_t alignment;
    } inputs, output;
    const int last = config->layout.ladders[CW_CHANNEL_VOLTAGE].count - 1;
    bool clamped = false;
    for (int i = 0; i < size; ++i) {
        inputs.values[i] = (int16_t)cw_scale(&config->inputs[i],
                                             times[i] - (i == last ? 0 : times[last]), &clamped);
    }
    estimate->crossing_flags = clamped ? CW_CROSSINGS_UNFAMILIAR : CW_CROSSINGS_PREDICTED;
    if (clamped) {
        return;
    }
    config->crossings.int16(inputs.values, output.values);
    int32_t *predicted_uAh = estimate->predicted_uAh;
    predicted_uAh[CW_PREDICTOR_ANN] =
        (int32_t)(config->output_bias + (((int64_t)output.values[0] * config->output_gain) >>
                                         CW_CROSSINGS_OUTPUT_GAIN_BITS));
    predicted_uAh[CW_PREDICTOR_KNN] = mean_of_nearest(&config->neighbours, times, size);
    predicted_uAh[CW_PREDICTOR_TREE] = cw_trees_predict(&config->tree, times);
    estimate->capacity_uAh = predicted_uAh[config->best];
}

static bool has_passed(const cw_crossings_ladder *ladder, int level, int32_t value) {
    const int32_t level_value = ladder->first + level * ladder->step;
    return ladder->step > 0 ? value >= level_value : value <= level_value;
}

static void collect(cw_gauge *gauge, const cw_crossings_config *config) {
    cw_crossings *state = &gauge->crossings;
    const cw_crossings_ladder *ladders = config->layout.ladders;
    int size = 0;
    for (int channel = 0; channel < CW_CHANNELS; size += ladders[channel++].count) {
        const cw_crossings_ladder *ladder = &ladders[channel];
        const uint32_t since_ms = gauge->estimate.event_time_ms[channel] - state->origin_ms;
        const uint32_t time = since_ms > INT32_MAX ? 0 : since_ms >> config->layout.time_shift;
        uint8_t *passed = &state->passed[channel];
        while (*passed < ladder->count &&
               has_passed(ladder, *passed, gauge->estimate.event_value[channel])) {
            state->times[size + (*passed)++] =
                (int16_t)(time < CW_CROSSINGS_LATEST ? time : CW_CROSSINGS_LATEST);
        }
        /* A level that was never reached takes the time of the end. */
        const int volts = ladders[CW_CHANNEL_VOLTAGE].count;
        while (*passed < ladder->count && state->passed[CW_CHANNEL_VOLTAGE] == volts) {
            state->times[size + (*passed)++] = state->times[volts - 1];
        }
    }
    if (state->passed[CW_CHANNEL_VOLTAGE] == ladders[CW_CHANNEL_VOLTAGE].count) {
        state->running = false;
        predict(&gauge->estimate, config, state->times, size);
    }
}

static bool breaks(int kind) {
    return kind == CW_EVENT_START || kind == CW_EVENT_LOST;
}

void cw_crossings_update(cw_gauge *gauge, const cw_crossings_config *config,
                         const cw_sample *sample) {
    cw_crossings *state = &gauge->crossings;
    cw_estimate *estimate = &gauge->estimate;
    const uint8_t *kinds = estimate->event_kind;
    (void)sample;
    estimate->crossing_flags = 0;
    if (!(kinds[CW_CHANNEL_VOLTAGE] | kinds[CW_CHANNEL_CURRENT] | kinds[CW_CHANNEL_TEMPERATURE])) {
        return;
    }
    const bool loaded = estimate->event_value[CW_CHANNEL_CURRENT] <= config->layout.load_uA;
    const bool broken = breaks(kinds[CW_CHANNEL_VOLTAGE]) || breaks(kinds[CW_CHANNEL_CURRENT]);
    const bool was_full = state->was_full && !broken;
    state->running = loaded && (was_full || (state->running && !broken));
    if (loaded && was_full) {
        state->origin_ms = estimate->event_time_ms[CW_CHANNEL_CURRENT];
        state->passed[0] = state->passed[1] = state->passed[2] = 0;
    }
    state->was_full =
        !loaded &&
        (was_full || (kinds[CW_CHANNEL_VOLTAGE] &&
                      estimate->event_value[CW_CHANNEL_VOLTAGE] >= config->layout.full_uV));
    if (state->running) {
        collect(gauge, config);
    }
}
