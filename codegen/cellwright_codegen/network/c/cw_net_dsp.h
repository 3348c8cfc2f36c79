/* Arithmetic for networks compiled by Cellwright, on Cortex-M cores with the DSP extension. */
#ifndef CW_NET_DSP_H
#define CW_NET_DSP_H

#include "cw_net_thumb2.h"

/* Adds the products of both signed halves. Volatile keeps it next to the load that feeds it. */
CW_INLINE int32_t cw_smlad(int32_t sum, int32_t inputs, int32_t weights) {
    __asm__ volatile("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(inputs), "r"(weights));
    return sum;
}

/* Bytes 0 and 2, as signed halves. */
CW_INLINE int32_t cw_even_bytes(int32_t word) {
    __asm__("sxtb16 %0, %1" : "=r"(word) : "r"(word));
    return word;
}

/* Bytes 1 and 3, as signed halves. */
CW_INLINE int32_t cw_odd_bytes(int32_t word) {
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
    return word;
}

CW_INLINE int32_t cw_halves(int32_t lower, int32_t upper) {
    __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(lower) : "r"(lower), "r"(upper));
    return lower;
}

CW_INLINE int32_t cw_word(const void *bytes) {
    int32_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

/* Two aligned words, up to 1020 bytes on. Given the sum of the two, the compiler would work out
 * every such address ahead of the loop, only to spill them. */
#define CW_FETCH2_AT(base, bytes)                                                                  \
    __extension__({                                                                                \
        int32_t cw_a, cw_b;                                                                        \
        __asm__ volatile("ldrd %0, %1, [%2, %3]"                                                   \
                         : "=&r"(cw_a), "=&r"(cw_b)                                                \
                         : "r"(base), "n"(bytes)                                                   \
                         : "memory");                                                              \
        (cw_words){cw_a, cw_b, 0, 0};                                                              \
    })

/* addend + floor(x * multiplier / 2^32) */
CW_INLINE int32_t cw_smmla(int32_t x, int32_t multiplier, int32_t addend) {
    __asm__("smmla %0, %1, %2, %3" : "=r"(x) : "r"(x), "r"(multiplier), "r"(addend));
    return x;
}

/* addend + x * multiplier / 2^32, with halves rounded up. */
CW_INLINE int32_t cw_smmlar(int32_t x, int32_t multiplier, int32_t addend) {
    __asm__("smmlar %0, %1, %2, %3" : "=r"(x) : "r"(x), "r"(multiplier), "r"(addend));
    return x;
}

#endif
