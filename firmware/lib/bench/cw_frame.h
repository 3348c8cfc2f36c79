/* Frames on a byte stream: the content and its CRC, COBS coded, then a zero byte. */
#ifndef CW_FRAME_H
#define CW_FRAME_H

#include "cw_bytes.h"

#define CW_FRAME_BYTES 176 /* The longest frame that can be received, decoded and with its CRC. */

typedef void (*cw_write_byte)(void *context, uint8_t byte);

/* Start with all zeros. */
typedef struct {
    uint8_t bytes[CW_FRAME_BYTES];
    uint8_t size;
    uint8_t left;    /* Bytes until the next COBS code. */
    bool zero_due;   /* The block before stood for a zero at its end. */
    bool overflowed; /* This frame will be dropped. */
} cw_frame_reader;

/* If `byte` ends an intact frame, returns the length of its content, which stays in
 * reader->bytes until the next call. Otherwise returns 0. */
size_t cw_frame_feed(cw_frame_reader *reader, uint8_t byte);

/* Sends `size` bytes, fewer than 254, that already end with their CRC. */
void cw_frame_send(const uint8_t *bytes, size_t size, cw_write_byte write, void *context);

#endif
