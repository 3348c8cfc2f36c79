/* The event log, a compact history of the cell to store or send.
 *
 * It holds the sampler's events and the exact charge between them, in checksummed blocks. Any
 * Cellwright command reads a file of such blocks as a log.
 *
 *     // After cw_gauge_init() and any restore:
 *     static uint8_t block[512];
 *     static cw_event_log events;
 *     cw_event_log_init(&events, &gauge, block, sizeof block, my_write, NULL);
 *
 *     // After each cw_gauge_update():
 *     cw_event_log_add(&events, &gauge);
 *
 *     // Before a shutdown:
 *     cw_event_log_flush(&events);
 */
#ifndef CW_SAMPLER_LOG_H
#define CW_SAMPLER_LOG_H

#include "cw_gauge.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The smallest block that cw_event_log_init() accepts. */
#define CW_EVENT_LOG_MIN_BYTES 128

/* Gets each finished block. The bytes are valid only during the call. */
typedef void (*cw_event_log_write)(void *context, const uint8_t *block, size_t size);

/* Its members are private. */
typedef struct {
    int64_t time_ms, charge_uAh;     /* As of the latest sample. Both are counted from the first. */
    int64_t counted_uAh;             /* The gauge's own count then. */
    int64_t written_ms, written_uAh; /* As of the latest record, like the values. */
    int32_t values[CW_CHANNELS];
    const cw_sampler_config *sampler;
    cw_event_log_write write;
    void *context;
    uint8_t *block;
    uint16_t size, used;
    bool started;
} cw_event_log;

/* `block` must outlive the log. Returns 0, or CW_ERROR_SPACE if `size` is less than
 * CW_EVENT_LOG_MIN_BYTES. */
int cw_event_log_init(cw_event_log *log, const cw_gauge *gauge, void *block, uint16_t size,
                      cw_event_log_write write, void *context);

/* Call it after every cw_gauge_update(). It writes when the block is full. Flush it and start it
 * again if you set or restore the charge while samples are being fed. */
void cw_event_log_add(cw_event_log *log, const cw_gauge *gauge);

/* Writes what is waiting, with the charge up to the latest sample. Call it before a shutdown. */
void cw_event_log_flush(cw_event_log *log);

#ifdef __cplusplus
}
#endif

#endif
