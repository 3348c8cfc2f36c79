/* The calls that start, feed, read, set, save and restore a gauge.
 *
 * Call cw_gauge_init() first, and then a restore if you have a saved record. After that, feed each
 * sample to cw_gauge_update(), and make the other calls whenever you like. The gauge's own header
 * has an example, and cw_values.h describes cw_sample and cw_estimate.
 *
 * A cw_gauge is all of a gauge's state. You own it, and its members are private. A cw_config is a
 * trained gauge: the generator defines one as a constant, under the gauge's name.
 *
 * The runtime uses no heap, no globals and no floating point, and reads no clock. Calls on one
 * gauge must not interrupt each other; different gauges are independent. */
#ifndef CW_GAUGE_H
#define CW_GAUGE_H

#include "cw_gauge_config.h"
#include "cw_values.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For a time asleep or off that you do not know. The gauge's error bound then grows as if it had
 * been off for 48 days, and no standby drain is subtracted. */
#define CW_SLEEP_UNKNOWN UINT32_MAX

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

/* Changes one value, named by a CW_TAG_ of cw_values.h. Returns 0 once it has taken effect. Returns
 * CW_ERROR_TAG, or CW_ERROR_RANGE for a value that could not, with the gauge unchanged. */
int cw_gauge_set(cw_gauge *gauge, int32_t tag, int64_t value);

/* Writes a checksummed record of what should survive a reset. Returns its length, or
 * CW_ERROR_SPACE if `size` is less than CW_STATE_BYTES. */
int cw_gauge_save(const cw_gauge *gauge, void *record, size_t size);

/* Reads a record, from this gauge or a retrained one. Bytes after it are ignored. Returns 0, or
 * CW_ERROR_CORRUPT, CW_ERROR_VERSION or CW_ERROR_RANGE with the gauge unchanged. */
int cw_gauge_restore(cw_gauge *gauge, const void *record, size_t size);

/* Restores a record as cw_gauge_restore() does, and declares that the gauge has been off for
 * `off_s` seconds since it was saved. That time may be CW_SLEEP_UNKNOWN. */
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
