/* Brings a reading or a feature into a network's input range. */
#ifndef CW_SCALING_H
#define CW_SCALING_H

#include "cw_scaling_config.h"
#include "cw_types.h"

/* Sets `clamped` if the reading is out of reach, and otherwise leaves it alone. */
static inline int32_t cw_scale(const cw_input_scaling *scaling, int32_t reading, bool *clamped) {
    const bool above = reading >= scaling->middle;
    uint32_t distance = (uint32_t)reading - (uint32_t)scaling->middle;
    distance = above ? distance : 0 - distance;
    if (distance > (uint32_t)scaling->reach) {
        distance = (uint32_t)scaling->reach;
        *clamped = true;
    }
    const int32_t offset = above ? (int32_t)distance : -(int32_t)distance;
    return (int32_t)(((int64_t)offset * scaling->gain + (1L << (CW_SCALING_GAIN_BITS - 1))) >>
                     CW_SCALING_GAIN_BITS);
}

#endif
