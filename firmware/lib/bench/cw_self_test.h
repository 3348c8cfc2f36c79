/* A known-answer test of the compiler and the chip. */
#ifndef CW_SELF_TEST_H
#define CW_SELF_TEST_H

#include "cw_self_test_config.h"
#include "cw_stream.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Starts `scratch` afresh and takes it through a script of varints. Returns a checksum of every
 * output after every step, and of every record that was saved.
 *
 * A step starts with a count of samples, and what is added for each to the first `inputs` numbers
 * of cw_sample follows. Or it starts with one of the calls in cw_self_test_config.h. */
uint32_t cw_self_test_sum(const cw_wire *wire, cw_gauge *scratch, const uint8_t *script,
                          size_t size, int inputs);

#ifdef __cplusplus
}
#endif

#endif
