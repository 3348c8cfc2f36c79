#include "cw_frame.h"

static void keep(cw_frame_reader *reader, uint8_t byte) {
    if (reader->size < CW_FRAME_BYTES) {
        reader->bytes[reader->size++] = byte;
    } else {
        reader->overflowed = true;
    }
}

size_t cw_frame_feed(cw_frame_reader *reader, uint8_t byte) {
    if (byte == 0) {
        const size_t size = reader->size;
        const bool whole = !reader->overflowed && reader->left == 0;
        reader->size = reader->left = 0;
        reader->zero_due = reader->overflowed = false;
        return whole && cw_crc_holds(reader->bytes, size) ? size - CW_CRC_BYTES : 0;
    }
    if (reader->left > 0) {
        reader->left--;
        keep(reader, byte);
        return 0;
    }
    /* The code 255, which implies no zero, needs more bytes than a frame may have. */
    if (reader->zero_due) {
        keep(reader, 0);
    }
    reader->zero_due = true;
    reader->left = (uint8_t)(byte - 1);
    return 0;
}

void cw_frame_send(const uint8_t *bytes, size_t size, cw_write_byte write, void *context) {
    for (size_t start = 0; start <= size; ++start) {
        size_t end = start;
        while (end < size && bytes[end] != 0) {
            ++end;
        }
        write(context, (uint8_t)(end - start + 1));
        while (start < end) {
            write(context, bytes[start++]);
        }
    }
    write(context, 0);
}
