/* Capacity from the times at which a whole discharge crosses the sampler's levels, by three
 * predictors. */
#ifndef CW_CROSSINGS_H
#define CW_CROSSINGS_H

#include "cw_sampler.h"
#include "cw_scaling.h"
#include "cw_trees.h"

#define CW_CROSSINGS_FEATURES 64

enum cw_predictor { CW_PREDICTOR_ANN, CW_PREDICTOR_KNN, CW_PREDICTOR_TREE };

/* Each is set only on the sample that passes the last voltage level. */
enum cw_crossing_flag {
    CW_CROSSINGS_PREDICTED = 1,
    CW_CROSSINGS_UNFAMILIAR =
        2 /* The discharge was unlike those of training, and changed nothing. */
};

/* Levels of one channel, in the order in which a discharge passes them. */
typedef struct {
    int32_t first, step;
    uint8_t count;
} cw_ladder;

typedef struct {
    cw_ladder ladders[CW_CHANNELS];
    int32_t full_uV;    /* A discharge counts only if the voltage has been this high since the one
                           before. */
    int32_t load_uA;    /* It lasts while the current is at most this, and is timed from when it got
                           there. */
    uint8_t time_shift; /* A time in milliseconds, shifted right by this, is a feature. */
} cw_crossings_layout;

typedef struct {
    const int16_t *features;
    const int32_t *capacities_uAh;
    uint16_t count;
    uint8_t nearest;
} cw_neighbours;

typedef struct {
    cw_crossings_layout layout;
    const cw_input_scaling *inputs;
    int32_t output_bias, output_gain; /* The gain is in Q8 microamp-hours for each count. */
    cw_neighbours neighbours;
    cw_trees tree;
    uint8_t best; /* A cw_predictor. */
    cw_network crossings;
} cw_crossings_config;

typedef struct {
    uint32_t origin_ms;
    int16_t times[CW_CROSSINGS_FEATURES];
    uint8_t passed[CW_CHANNELS];
    bool was_full, running;
} cw_crossings;

void cw_crossings_update(struct cw_gauge *gauge, const cw_crossings_config *config,
                         const struct cw_sample *sample);

#endif
