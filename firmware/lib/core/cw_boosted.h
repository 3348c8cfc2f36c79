/* Sums boosted trees that the generator has padded to one depth. It is all inline, so that a
 * constant depth leaves no loop over levels.
 *
 * A slot is up to 255 neighbouring thresholds of one feature. Its key is its number times 256, plus
 * how many of them the feature has reached. A tree is a heap of halfwords: its splits level by
 * level, and then its leaves as int16. A split is the least key that goes right. The trees are in
 * the order of their first splits, and 0xFFFF follows the last. */
#ifndef CW_BOOSTED_H
#define CW_BOOSTED_H

#include "cw_boosted_config.h"

#if defined(__GNUC__)
#define CW_BOOSTED_INLINE __attribute__((always_inline)) static inline
/* Keeps an address in one register. GCC would otherwise add its offset again at each use. */
#define CW_BOOSTED_HOLD(pointer) __asm__("" : "+r"(pointer))
#else
#define CW_BOOSTED_INLINE static inline
#define CW_BOOSTED_HOLD(pointer) (void)(pointer)
#endif

CW_BOOSTED_INLINE uint16_t cw_boosted_key(int slot, int32_t value, int32_t start,
                                          bool missing_goes_right) {
    const int32_t above = value == CW_BOOSTED_MISSING ? 255 * missing_goes_right : value - start;
    return (uint16_t)(256 * slot + (above < 0 ? 0 : (above > 255 ? 255 : above)));
}

/* The child of a place in a heap that is counted from 1. Compilers do not find the carry. */
CW_BOOSTED_INLINE uint32_t cw_boosted_child(uint32_t place, uint32_t key, uint32_t split) {
#if defined(__GNUC__) && defined(__thumb2__)
    uint32_t child;
    __asm__("cmp %2, %3\n\tadc %0, %1, %1" : "=r"(child) : "r"(place), "r"(key), "r"(split) : "cc");
    return child;
#elif defined(__GNUC__) && defined(__thumb__)
    __asm__(".syntax unified\n\tcmp %1, %2\n\tadcs %0, %0"
            : "+l"(place)
            : "r"(key), "r"(split)
            : "cc");
    return place;
#else
    return 2 * place + (key >= split);
#endif
}

#define CW_BOOSTED_LEVELS(count, step)                                                             \
    do {                                                                                           \
        CW_BOOSTED_FOUR(count, 0, step)                                                            \
        CW_BOOSTED_FOUR(count, 4, step)                                                            \
        for (int level = 8; level < (count); ++level) {                                            \
            step;                                                                                  \
        }                                                                                          \
    } while (0)
#define CW_BOOSTED_FOUR(count, done, step)                                                         \
    if ((count) > (done)) {                                                                        \
        step;                                                                                      \
    }                                                                                              \
    if ((count) > (done) + 1) {                                                                    \
        step;                                                                                      \
    }                                                                                              \
    if ((count) > (done) + 2) {                                                                    \
        step;                                                                                      \
    }                                                                                              \
    if ((count) > (done) + 3) {                                                                    \
        step;                                                                                      \
    }

/* How many thresholds a float has reached. They are a heap of `levels` from
 * index 1, each as 2^31 plus its sign and magnitude, so that no floating point is needed. */
CW_BOOSTED_INLINE int32_t cw_boosted_rank(float value, const uint32_t *heap, int levels) {
    const union {
        float value;
        uint32_t bits;
    } same = {value};
    const uint32_t bits = same.bits;
    const uint32_t top = UINT32_C(1) << 31, key = bits < top ? bits + top : 0 - bits;
    uint32_t place = 1;
    if (bits << 1 > UINT32_C(0xFF000000)) {
        return CW_BOOSTED_MISSING;
    }
    CW_BOOSTED_HOLD(heap);
    CW_BOOSTED_LEVELS(levels, place = cw_boosted_child(place, key, heap[place]));
    return (int32_t)(place & ((UINT32_C(1) << levels) - 1));
}

/* `heap` has its root at index 1. */
CW_BOOSTED_INLINE int32_t cw_boosted_leaf(const uint16_t *heap, uint32_t place,
                                          const uint16_t *keys, int depth) {
    CW_BOOSTED_LEVELS(depth - 1,
                      place = cw_boosted_child(place, keys[heap[place] >> 8], heap[place]));
    return (int16_t)heap[place];
}

/* Within each slot, the trees that start to the right come first. The test of a tree's first split
 * is thus also the test that ends the loop. `code` has a spare halfword before the first tree. */
CW_BOOSTED_INLINE int32_t cw_boosted_sum(const uint16_t *code, const uint16_t *keys, int depth) {
    const int stride = (2 << depth) - 1;
    int32_t sum = 0;
    CW_BOOSTED_HOLD(keys);
    for (uint32_t first = code[1]; first != UINT16_MAX;) {
        const uint32_t key = keys[first >> 8], last = first | 255;
        for (; first <= key; first = (code += stride)[1]) {
            sum += cw_boosted_leaf(code, 3, keys, depth);
        }
        for (; first <= last; first = (code += stride)[1]) {
            sum += cw_boosted_leaf(code, 2, keys, depth);
        }
    }
    return sum;
}

#endif
