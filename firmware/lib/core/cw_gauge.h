/* The Cellwright fuel gauge.
 *
 * You own the cw_gauge and pass the time in. The runtime uses no heap, no globals and no floating
 * point. Calls on one gauge must not interrupt each other; different gauges are independent. */
#ifndef CW_GAUGE_H
#define CW_GAUGE_H

#include "cw_field.h"
#include "cw_layout.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A value that is saved, and that cw_gauge_set() can change. */
typedef struct {
    int32_t low, high; /* For a 64-bit field, these bound its upper half. */
    cw_field field;    /* Within cw_gauge. */
    uint8_t tag;
} cw_saved;

/* A trained gauge. The generator defines one as a constant. */
typedef struct cw_config {
    cw_estimate initial;
    void (*update)(cw_gauge *gauge, const cw_sample *sample);
    void (*changed)(cw_gauge *gauge, int32_t tag); /* After a set, or with 0 after a restore. */
    cw_saved saved[CW_SAVED_COUNT];
    uint8_t hash[CW_HASH_BYTES];
    CW_ESTIMATOR_CONFIGS /* A pointer to each estimator's constants, under its name. */
} cw_config;

/* Starts a gauge that knows nothing yet. The config must outlive it. */
void cw_gauge_init(cw_gauge *gauge, const cw_config *config);

/* Feeds one sample. Its time_ms is a tick that may wrap. An interval beyond the recipe's longest
 * gap, or a tick that steps back, counts no charge and shows in the estimate's clock_flags. */
void cw_gauge_update(cw_gauge *gauge, const cw_sample *sample);

/* Declares that the gauge was not fed for a while. Use it when the tick stopped, or for 24 days or
 * more, which the tick cannot show. No charge is counted up to the next sample, but for a pack's
 * drain and its monitor's count. The duration may be CW_SLEEP_UNKNOWN. */
void cw_gauge_sleep(cw_gauge *gauge, uint32_t duration_s);

/* The outputs after the latest sample. The pointer stays valid as long as the gauge. */
static inline const cw_estimate *cw_gauge_estimate(const cw_gauge *gauge) {
    return &gauge->estimate;
}

/* Changes one value, named by a CW_TAG_. Returns 0 once it has taken effect. Returns CW_ERROR_TAG,
 * or CW_ERROR_RANGE for a value that could not, with the gauge unchanged. */
int cw_gauge_set(cw_gauge *gauge, int32_t tag, int64_t value);

/* Writes a checksummed record of what should survive a reset. Returns its length, or
 * CW_ERROR_SPACE if `size` is less than CW_STATE_BYTES. */
int cw_gauge_save(const cw_gauge *gauge, void *record, size_t size);

/* Reads a record, from this gauge or a retrained one. Bytes after it are ignored. Returns 0, or
 * CW_ERROR_CORRUPT, CW_ERROR_VERSION or CW_ERROR_RANGE with the gauge unchanged. */
int cw_gauge_restore(cw_gauge *gauge, const void *record, size_t size);

/* The same, for a gauge that was off for `off_s`, or CW_SLEEP_UNKNOWN, since the record was saved.
 */
static inline int cw_gauge_restore_after(cw_gauge *gauge, const void *record, size_t size,
                                         uint32_t off_s) {
    const int error = cw_gauge_restore(gauge, record, size);
    if (!error) {
        cw_gauge_sleep(gauge, off_s);
    }
    return error;
}

#ifdef __cplusplus
}
#endif

#endif
