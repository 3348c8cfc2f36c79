/* Arithmetic for networks compiled by Cellwright, in portable C. */
#ifndef CW_NET_H
#define CW_NET_H

#include <stdint.h>

#if defined(__GNUC__)
#define CW_INLINE static inline __attribute__((always_inline))
#define CW_NOINLINE static __attribute__((noinline))
#define CW_WORD_ALIGNED __attribute__((aligned(4)))
#else
#define CW_INLINE static inline
#define CW_NOINLINE static
#define CW_WORD_ALIGNED
#endif

/* C99 leaves these two to the compiler, and the kernels need two's complement for both. */
typedef char cw_net_needs_arithmetic_shift[(-3 >> 1) == -2 ? 1 : -1];
typedef char cw_net_needs_wrapping_casts[(int32_t)UINT32_MAX == -1 ? 1 : -1];

CW_INLINE int32_t cw_min(int32_t a, int32_t b) {
    return a < b ? a : b;
}

CW_INLINE int32_t cw_max(int32_t a, int32_t b) {
    return a > b ? a : b;
}

/* Clamps to a signed number of `bits` bits. The usual case costs one comparison. */
CW_INLINE int32_t cw_saturate(int32_t x, int bits) {
    const int32_t high = ((int32_t)1 << (bits - 1)) - 1;
    return (uint32_t)x + (uint32_t)high + 1u > 2u * (uint32_t)high + 1u ? (x >> 31) ^ high : x;
}

/* Hides where a pointer came from, so that it stays in a register and is not rebuilt at each use.
 */
CW_INLINE const void *cw_pinned(const void *pointer) {
#if defined(__GNUC__)
    __asm__("" : "+r"(pointer));
#endif
    return pointer;
}

CW_INLINE int32_t cw_wrapping_add(int32_t a, int32_t b) {
    return (int32_t)((uint32_t)a + (uint32_t)b);
}

/* floor(x * multiplier / 2^32) */
CW_INLINE int32_t cw_high(int32_t x, int32_t multiplier) {
    return (int32_t)(((int64_t)x * multiplier) >> 32);
}

/* x * multiplier / 2^31 with halves rounded up, for a multiplier of at least 0. */
static inline int32_t cw_doubling_high(int32_t x, int32_t multiplier) {
#if defined(__thumb__) && !defined(__thumb2__)
    /* These cores have no long multiply, and the library's is a slow 64 x 64 one. */
    const int32_t x_high = x >> 16, m_high = multiplier >> 16;
    const uint32_t x_low = (uint32_t)x & 0xFFFFu, m_low = (uint32_t)multiplier & 0xFFFFu;
    const int32_t first = x_high * (int32_t)m_low;
    const uint32_t second = x_low * (uint32_t)m_high + (x_low * m_low >> 16) + 0x4000u;
    const uint32_t middle = (second + ((uint32_t)first & 0x7FFFu)) >> 15;
    return (int32_t)(2u * (uint32_t)(x_high * m_high) + (uint32_t)(first >> 15) + middle);
#else
    return (int32_t)(((int64_t)x * multiplier + 0x40000000) >> 31);
#endif
}

/* x * multiplier * 2^(shift - 31), rounded twice as TFLite Micro does, for a shift of -31 to 30. */
static inline int32_t cw_rescale(int32_t x, int32_t multiplier, int32_t shift) {
    if (shift >= 0) {
        return cw_doubling_high((int32_t)((uint32_t)x << shift), multiplier);
    }
    const int32_t high = cw_doubling_high(x, multiplier);
    return (((high + (high >> 31)) >> (-shift - 1)) + 1) >> 1;
}

/* x * multiplier / 2^shift, rounded once, for the 64-bit sums of 16x8 layers. */
static inline int32_t cw_rescale_wide(int64_t x, int32_t multiplier, int32_t shift) {
    return (int32_t)((((x * multiplier) >> (shift - 1)) + 1) >> 1);
}

CW_INLINE int32_t cw_mac(int32_t sum, int32_t input, int32_t weight) {
    return sum + input * weight;
}

/* Adds x0 * w0 + x1 * w1 with one multiply, given x0 + x1 * 2^16 and w1 + w0 * 2^16.
 * The sum lands in the upper half of the product, and rounding removes the lower half. */
CW_INLINE int32_t cw_mac_crossed(int32_t sum, int32_t inputs, int32_t weights) {
    return sum + ((int32_t)((uint32_t)inputs * (uint32_t)weights + 0x8000u) >> 16);
}

/* The logistic function in Q(16 + bits), between knots that lie 2^bits apart. */
CW_INLINE int32_t cw_interpolate(const uint16_t *knots, int32_t distance, int bits) {
    const uint16_t *knot = knots + (distance >> bits);
    const int32_t fraction = distance & (((int32_t)1 << bits) - 1);
    return ((int32_t)knot[0] << bits) + fraction * ((int32_t)knot[1] - knot[0]);
}

#endif
