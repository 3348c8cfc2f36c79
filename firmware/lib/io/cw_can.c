#include "cw_can.h"

#include "cw_can_put.h"

#include <string.h>

bool cw_can_pack(const cw_wire *wire, const cw_estimate *estimate, int number,
                 cw_can_frame *frame) {
    static const uint8_t sizes[] = {[CW_UINT8] = 1, [CW_INT16] = 2,  [CW_UINT16] = 2,
                                    [CW_INT32] = 4, [CW_UINT32] = 4, [CW_INT64] = 8};
    memset(frame, 0, sizeof *frame);
    frame->id = (uint16_t)(CW_CAN_FIRST_ID + number);
    for (int i = 0, reached = 0, used = 0; i < CW_OUTPUT_COUNT; ++i) {
        const int size = sizes[wire->outputs[i].type];
        if (used + size > (int)sizeof frame->bytes) {
            reached += 1;
            used = 0;
        }
        used += size;
        if (reached == number) {
            cw_can_put(frame, cw_field_get(estimate, wire->outputs[i]), size);
        }
    }
    return frame->size > 0;
}
