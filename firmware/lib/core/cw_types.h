/* What every part of the Cellwright runtime shares. */
#ifndef CW_TYPES_H
#define CW_TYPES_H

#include "cw_core_config.h"
#include "cw_names.h"
#include "cw_values.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The generator puts a digest of the runtime's sources here. Generated code refuses to compile
 * against a runtime of another version. */
#define CW_RUNTIME_VERSION 0

/* Keeps a function's locals off its caller's stack, and its registers out of the caller's way. */
#if defined(__GNUC__)
#define CW_APART __attribute__((noinline))
#define CW_SMALL __attribute__((noinline, cold)) /* The same, and built for size. */
#else
#define CW_APART
#define CW_SMALL
#endif

/* Its members depend on the gauge's estimators, so the generated cw_layout.h defines it. */
struct cw_gauge;

/* A compiled network. Only the member for its precision is set. If it has states, they follow its
 * input and its output, each at a multiple of four elements. */
typedef struct {
    void (*int8)(const int8_t *input, int8_t *output);
    void (*int16)(const int16_t *input, int16_t *output);
} cw_network;

static inline bool cw_is_present(int32_t reading) {
    return reading >= -CW_READING_LIMIT && reading <= CW_READING_LIMIT;
}

#endif
