/* First-order lags. Gains are in Q16, from 0 to 1. */
#ifndef CW_LAGS_H
#define CW_LAGS_H

#include "cw_divide.h"

static inline int32_t cw_share(int32_t part, int32_t whole) {
    return part < whole ? (int32_t)cw_divide((uint64_t)part << 16, (uint32_t)whole) : 1L << 16;
}

/* Near 1 - exp(-elapsed / lag). */
static inline int32_t cw_lag_gain(int32_t elapsed, int32_t lag) {
    return cw_share(elapsed, lag + elapsed / 2);
}

static inline int32_t cw_mix(int32_t value, int32_t target, int32_t gain) {
    return (int32_t)(((int64_t)value * (65536 - gain) + (int64_t)target * gain + 32768) >> 16);
}

#endif
