/* A gauge's outputs as CAN frames. The generated .dbc file describes them. */
#ifndef CW_CAN_H
#define CW_CAN_H

#include "cw_stream.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CW_CAN_FIRST_ID 0x600

/* With an 11-bit identifier. */
typedef struct {
    uint16_t id;
    uint8_t size;
    uint8_t bytes[8];
} cw_can_frame;

/* Fills in frame `number`, counted from 0. Returns false if the gauge has no such frame. */
bool cw_can_pack(const cw_wire *wire, const cw_estimate *estimate, int number, cw_can_frame *frame);

/* Appends a number, lowest byte first. */
static inline void cw_can_put(cw_can_frame *frame, int64_t value, int size) {
    for (uint64_t rest = (uint64_t)value; size > 0; --size, rest >>= 8) {
        frame->bytes[frame->size++] = (uint8_t)rest;
    }
}

#ifdef __cplusplus
}
#endif

#endif
