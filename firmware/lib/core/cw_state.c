/* Saved state: a format version, the body's length in two bytes, pairs of tag and value as varints,
 * and a CRC of all that. */
#include "cw_bytes.h"
#include "cw_gauge.h"

#define HEADER_BYTES 3
#define UPPER_HALF (INT64_C(1) << 32)

/* The nearest value that a record may hold. */
CW_SMALL static int64_t within_range(const cw_saved *saved, int64_t value) {
    const bool is_long = saved->field.type == CW_INT64;
    const int64_t low = is_long ? saved->low * UPPER_HALF : saved->low;
    const int64_t high = is_long ? saved->high * UPPER_HALF + UINT32_MAX : saved->high;
    return value < low ? low : (value > high ? high : value);
}

static int set(cw_gauge *gauge, int64_t tag, int64_t value, bool only_check) {
    for (size_t i = 0; i < CW_SAVED_COUNT; ++i) {
        const cw_saved *saved = &gauge->config->saved[i];
        if (saved->tag != tag) {
            continue;
        }
        if (within_range(saved, value) != value) {
            return CW_ERROR_RANGE;
        }
        if (!only_check) {
            cw_field_set(gauge, saved->field, value);
        }
        return 0;
    }
    return CW_ERROR_TAG;
}

static int set_all(cw_gauge *gauge, const uint8_t *next, const uint8_t *end, bool only_check) {
    while (next != end) {
        int64_t tag, value;
        if (!cw_varint_get(&next, end, &tag) || !cw_varint_get(&next, end, &value)) {
            return CW_ERROR_CORRUPT;
        }
        /* An unknown tag belongs to an estimator that this gauge does not have. */
        if (set(gauge, tag, value, only_check) == CW_ERROR_RANGE) {
            return CW_ERROR_RANGE;
        }
    }
    return 0;
}

int cw_gauge_set(cw_gauge *gauge, int32_t tag, int64_t value) {
    int error = set(gauge, tag, value, true);
    if (!error && !CW_ACCEPTED(gauge, tag, (int32_t)value)) {
        error = CW_ERROR_RANGE;
    }
    if (!error) {
        set(gauge, tag, value, false);
        gauge->changes++;
        gauge->config->changed(gauge, tag);
    }
    return error;
}

int cw_gauge_save(const cw_gauge *gauge, void *record, size_t size) {
    if (size < CW_STATE_BYTES) {
        return CW_ERROR_SPACE;
    }
    uint8_t *const bytes = record;
    uint8_t *next = bytes + HEADER_BYTES;
    for (size_t i = 0; i < CW_SAVED_COUNT; ++i) {
        const cw_saved *saved = &gauge->config->saved[i];
        next = cw_varint_put(next, saved->tag);
        /* A value that was set to the end of its range may have run on. It would then not fit the
         * record, and could not be restored. */
        next = cw_varint_put(next, within_range(saved, cw_field_get(gauge, saved->field)));
    }
    const size_t body = (size_t)(next - bytes) - HEADER_BYTES;
    bytes[0] = CW_STATE_FORMAT;
    bytes[1] = (uint8_t)body;
    bytes[2] = (uint8_t)(body >> 8);
    cw_crc_append(bytes, HEADER_BYTES + body);
    return (int)(HEADER_BYTES + body + CW_CRC_BYTES);
}

int cw_gauge_restore(cw_gauge *gauge, const void *record, size_t size) {
    const uint8_t *const bytes = record;
    if (size < HEADER_BYTES) {
        return CW_ERROR_CORRUPT;
    }
    const size_t length = HEADER_BYTES + (bytes[1] | (size_t)bytes[2] << 8);
    if (size < length + CW_CRC_BYTES || !cw_crc_holds(bytes, length + CW_CRC_BYTES)) {
        return CW_ERROR_CORRUPT;
    }
    if (bytes[0] != CW_STATE_FORMAT) {
        return CW_ERROR_VERSION;
    }
    const int error = set_all(gauge, bytes + HEADER_BYTES, bytes + length, true);
    if (!error) {
        set_all(gauge, bytes + HEADER_BYTES, bytes + length, false);
        gauge->changes++;
        gauge->config->changed(gauge, 0);
    }
    return error;
}
