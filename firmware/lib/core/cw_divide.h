/* Long division and roots, without the 700 bytes of the compiler's own. */
#ifndef CW_DIVIDE_H
#define CW_DIVIDE_H

#include "cw_types.h"

uint64_t cw_divide_long(uint64_t dividend, uint32_t divisor);

/* Rounds down. The divisor must not be 0. */
static inline uint64_t cw_divide(uint64_t dividend, uint32_t divisor) {
    return dividend >> 32 ? cw_divide_long(dividend, divisor) : (uint32_t)dividend / divisor;
}

/* In Q30. Both lose whole groups of four bits until `whole` fits 32. `part` is no larger, and not
 * negative. */
int32_t cw_ratio(int64_t part, int64_t whole);

/* Rounds down. */
uint32_t cw_square_root(uint32_t value);

#endif
