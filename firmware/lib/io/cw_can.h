/* Packs a gauge's outputs into CAN frames. The generated .dbc file describes them.
 *
 * After any cw_gauge_update(), for a gauge called my_cell:
 *
 *     cw_can_frame frame;
 *     for (int i = 0; cw_can_pack(&my_cell_wire, cw_gauge_estimate(&gauge), i, &frame); ++i) {
 *         my_can_send(frame.id, frame.bytes, frame.size);
 *     }
 */
#ifndef CW_CAN_H
#define CW_CAN_H

#include "cw_can_config.h"
#include "cw_stream.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One frame, for your CAN driver to send. Identifiers start at CW_CAN_FIRST_ID. */
typedef struct {
    uint16_t id;      /* The 11-bit identifier. */
    uint8_t size;     /* How many of the bytes are used. */
    uint8_t bytes[8]; /* The frame's data. */
} cw_can_frame;

/* Fills in frame `number`, counted from 0. `wire` is in the gauge's own header. Returns false if
 * the gauge has no such frame. */
bool cw_can_pack(const cw_wire *wire, const cw_estimate *estimate, int number, cw_can_frame *frame);

#ifdef __cplusplus
}
#endif

#endif
