/* Small arithmetic that the estimators share. */
#ifndef CW_NUMBERS_H
#define CW_NUMBERS_H

#include "cw_types.h"

static inline int32_t cw_min(int32_t a, int32_t b) {
    return a < b ? a : b;
}

static inline int32_t cw_max(int32_t a, int32_t b) {
    return a > b ? a : b;
}

static inline int32_t cw_abs(int32_t value) {
    return value < 0 ? -value : value;
}

static inline int64_t cw_clip_long(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : (value > high ? high : value);
}

static inline int32_t cw_clip(int32_t value, int32_t low, int32_t high) {
    return cw_min(cw_max(value, low), high);
}

#endif
