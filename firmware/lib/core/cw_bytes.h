/* The byte encodings that saved state and the serial protocol share. */
#ifndef CW_BYTES_H
#define CW_BYTES_H

#include "cw_types.h"

/* A varint is a signed number, zigzag coded, in groups of 7 bits from the lowest. Every byte but
 * the last has its top bit set. This writes one and returns the place after it. */
uint8_t *cw_varint_put(uint8_t *bytes, int64_t value);

/* Reads a varint that may arrive in pieces. Start with all zeros. */
typedef struct {
    uint64_t bits;
    uint8_t shift;
} cw_varint;

/* Returns true, and sets `value`, when `byte` ends a varint. Bits beyond 64 are dropped. */
bool cw_varint_feed(cw_varint *varint, uint8_t byte, int64_t *value);

/* Reads a whole varint and advances `bytes`. Returns false if it does not finish before `end`. */
bool cw_varint_get(const uint8_t **bytes, const uint8_t *end, int64_t *value);

/* Puts the CRC-32 (as in zlib) of `size` bytes after them, lowest byte first. */
void cw_crc_append(uint8_t *bytes, size_t size);

/* Whether `size` bytes end with the CRC of the rest. */
bool cw_crc_holds(const uint8_t *bytes, size_t size);

#endif
