/* A known-answer test of the compiler and the chip. */
#ifndef CW_SELF_TEST_H
#define CW_SELF_TEST_H

#include "cw_stream.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Starts `scratch` afresh, feeds it, and returns a checksum of every output after every sample.
 * A row of `values` has a sample's first inputs, and the others are 0. */
uint32_t cw_self_test_sum(const cw_wire *wire, cw_gauge *scratch, const int32_t *values, int rows,
                          int columns);

#ifdef __cplusplus
}
#endif

#endif
