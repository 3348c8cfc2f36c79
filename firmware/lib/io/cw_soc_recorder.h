/* A flight recorder, which lets you repeat a fault from the field on your computer.
 *
 * It keeps the gauge's whole state, the samples since, and what the gauge made of each. Dump its
 * buffer to a file, and `cellwright replay --state` repeats those results bit for bit.
 *
 *     static uint8_t ring[8192];
 *     static cw_recorder recorder;
 *     cw_recorder_init(&recorder, ring, sizeof ring);
 *
 *     // For each sample, in place of cw_gauge_update():
 *     cw_recorder_update(&recorder, &gauge, &sample);
 */
#ifndef CW_SOC_RECORDER_H
#define CW_SOC_RECORDER_H

#include "cw_gauge.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How many outputs are kept with each sample. */
#define CW_RECORDER_RESULTS 4

/* The smallest buffer that cw_recorder_init() accepts. */
#define CW_RECORDER_MIN_BYTES (2 * (sizeof(cw_gauge) + 128))

/* Its members are private. */
typedef struct {
    uint8_t *buffer;
    uint32_t half_bytes, number, used,
        checksum; /* The number's lowest bit says which half is open. */
    uint32_t inputs[CW_RECORDED_INPUTS], interval_ms;
    int32_t results[CW_RECORDER_RESULTS];
    uint8_t changes;
} cw_recorder;

/* Clears the buffer, so copy out an earlier dump first. Its halves are filled in turn, and one of
 * them is always whole. Returns 0, or CW_ERROR_SPACE if `size` is less than CW_RECORDER_MIN_BYTES.
 */
int cw_recorder_init(cw_recorder *recorder, void *buffer, size_t size);

/* Call this in place of cw_gauge_update(). Between calls, the buffer is a complete dump. */
void cw_recorder_update(cw_recorder *recorder, cw_gauge *gauge, const cw_sample *sample);

#ifdef __cplusplus
}
#endif

#endif
