/* Fills in the bytes of a CAN frame. */
#ifndef CW_CAN_PUT_H
#define CW_CAN_PUT_H

#include "cw_can.h"

/* Appends a number, lowest byte first. */
static inline void cw_can_put(cw_can_frame *frame, int64_t value, int size) {
    for (uint64_t rest = (uint64_t)value; size > 0; --size, rest >>= 8) {
        frame->bytes[frame->size++] = (uint8_t)rest;
    }
}

#endif
