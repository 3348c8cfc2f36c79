/* What every part of the Cellwright runtime shares. */
#ifndef CW_TYPES_H
#define CW_TYPES_H

#include "cw_names.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The generator puts a digest of the runtime's sources here. Generated code refuses to compile
 * against a runtime of another version. */
#define CW_RUNTIME_VERSION 0

/* Put this in a sample for a reading that you do not have. Any reading beyond CW_READING_LIMIT,
 * either way, counts as missing too. */
#define CW_MISSING INT32_MIN
#define CW_READING_LIMIT INT32_C(2000000000)

#define CW_HASH_BYTES 8

/* Keeps a function's locals off its caller's stack, and its registers out of the caller's way. */
#if defined(__GNUC__)
#define CW_APART __attribute__((noinline))
#define CW_SMALL __attribute__((noinline, cold)) /* The same, and built for size. */
#else
#define CW_APART
#define CW_SMALL
#endif

/* Functions return 0 or a count on success, and one of these on failure. */
enum cw_error {
    CW_ERROR_CORRUPT = -1, /* The bytes are damaged, erased or cut short. */
    CW_ERROR_VERSION = -2, /* The bytes are in a format that this runtime does not know. */
    CW_ERROR_SPACE = -3,   /* The buffer is too small. */
    CW_ERROR_TAG = -4,     /* This gauge has no value with that tag. */
    CW_ERROR_RANGE = -5    /* The value is not one that the gauge can hold. */
};

/* Their members depend on the gauge's estimators, so the generated cw_layout.h defines them. */
struct cw_gauge;
struct cw_sample;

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
