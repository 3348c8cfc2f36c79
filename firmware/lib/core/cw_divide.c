#include "cw_divide.h"

/* The value must not be 0. */
static inline unsigned leading_zeros(uint32_t value) {
#if defined(__GNUC__) && defined(__ARM_FEATURE_CLZ)
    return (unsigned)__builtin_clz(value);
#else
    unsigned count = 0;
    for (unsigned bits = 16; bits > 0; bits >>= 1) {
        if (!(value >> (32 - bits))) {
            value <<= bits;
            count += bits;
        }
    }
    return count;
#endif
}

/* One 16-bit digit of (*rest * 2^16 + next) / divisor, for a divisor whose top bit is set. The
 * guess from the divisor's upper half is at most two too large (Knuth's algorithm D). */
static inline uint32_t next_digit(uint32_t *rest, uint32_t next, uint32_t divisor) {
    const uint32_t upper = divisor >> 16;
    uint32_t digit = *rest / upper, left = *rest - digit * upper;
    while (!(left >> 16) && digit * (divisor & 0xFFFF) > (left << 16 | next)) {
        digit -= 1;
        left += upper;
    }
    *rest = (*rest << 16 | next) - digit * divisor;
    return digit;
}

uint64_t cw_divide_long(uint64_t dividend, uint32_t divisor) {
    const uint32_t upper = (uint32_t)(dividend >> 32) / divisor;
    uint32_t rest = (uint32_t)(dividend >> 32) - upper * divisor, lower = (uint32_t)dividend;
    const unsigned shift = leading_zeros(divisor);
    divisor <<= shift;
    rest = rest << shift | lower >> 1 >> (31 - shift);
    lower <<= shift;
    const uint32_t first = next_digit(&rest, lower >> 16, divisor);
    return (uint64_t)upper << 32 | first << 16 | next_digit(&rest, lower & 0xFFFF, divisor);
}

int32_t cw_ratio(int64_t part, int64_t whole) {
    const uint32_t upper = (uint32_t)(whole >> 32);
    const unsigned shift = upper ? (35 - leading_zeros(upper)) & ~3u : 0;
    return (int32_t)cw_divide_long((uint64_t)(part >> shift) << 30, (uint32_t)(whole >> shift));
}

uint32_t cw_square_root(uint32_t value) {
    uint32_t root = UINT32_C(1) << ((33 - leading_zeros(value | 1)) >> 1);
    /* From above, Newton's steps fall until they reach the root. */
    while (root > 0 && value / root < root) {
        root = (root + value / root) >> 1;
    }
    return root;
}
