#include "cw_bytes.h"

#define CRC_POLYNOMIAL UINT32_C(0xEDB88320)
#define CRC_RESIDUE UINT32_C(0x2144DF1C) /* The CRC of any bytes followed by their own CRC. */

uint8_t *cw_varint_put(uint8_t *bytes, int64_t value) {
    uint64_t bits = (uint64_t)value << 1;
    if (value < 0) {
        bits = ~bits;
    }
    for (; bits > 0x7F; bits >>= 7) {
        *bytes++ = (uint8_t)(bits | 0x80);
    }
    *bytes++ = (uint8_t)bits;
    return bytes;
}

bool cw_varint_feed(cw_varint *varint, uint8_t byte, int64_t *value) {
    if (varint->shift < 64) {
        varint->bits |= (uint64_t)(byte & 0x7F) << varint->shift;
        varint->shift = (uint8_t)(varint->shift + 7);
    }
    if (byte & 0x80) {
        return false;
    }
    const int64_t half = (int64_t)(varint->bits >> 1);
    *value = varint->bits & 1 ? -half - 1 : half;
    varint->bits = 0;
    varint->shift = 0;
    return true;
}

bool cw_varint_get(const uint8_t **bytes, const uint8_t *end, int64_t *value) {
    cw_varint varint = {0, 0};
    while (*bytes != end) {
        if (cw_varint_feed(&varint, *(*bytes)++, value)) {
            return true;
        }
    }
    return false;
}

/* Bit by bit: no table to store, and still far faster than a serial line. */
static uint32_t crc_of(const uint8_t *bytes, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; ++i) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; ++bit) {
            crc = (crc >> 1) ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
        }
    }
    return ~crc;
}

void cw_crc_append(uint8_t *bytes, size_t size) {
    const uint32_t crc = crc_of(bytes, size);
    for (size_t i = 0; i < CW_CRC_BYTES; ++i) {
        bytes[size + i] = (uint8_t)(crc >> (8 * i));
    }
}

bool cw_crc_holds(const uint8_t *bytes, size_t size) {
    return size >= CW_CRC_BYTES && crc_of(bytes, size) == CRC_RESIDUE;
}
