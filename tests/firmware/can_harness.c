/* For each status and sample on standard input, prints the frames in hexadecimal. */
#include <stdio.h>

#include "my_cell.h"

static void print(const cw_can_frame *frame) {
    printf(" %d:", frame->id);
    for (int i = 0; i < frame->size; ++i) {
        printf("%02x", frame->bytes[i]);
    }
}

int main(void) {
    static cw_gauge gauge;
    cw_inverter_status status = {.maker = "ACME"};
    int32_t words[7];
    cw_sample sample;
    cw_gauge_init(&gauge, &my_cell);
    while (fread(words, sizeof words, 1, stdin) && fread(&sample, sizeof sample, 1, stdin)) {
        status.charge_mV = words[0];
        status.charge_mA = words[1];
        status.discharge_mA = words[2];
        status.discharge_mV = words[3];
        status.protections = (uint16_t)words[4];
        status.warnings = (uint16_t)words[5];
        cw_gauge_update(&gauge, &sample);
        cw_estimate shown = *cw_gauge_estimate(&gauge);
        cw_can_frame frames[CW_INVERTER_FRAMES];
        for (int i = 0; cw_can_pack(&my_cell_wire, &shown, i, frames); ++i) {
            print(frames);
        }
        shown.display_centipercent = (int16_t)words[6];
        const int count = cw_inverter_pack(&status, &sample, &shown, frames);
        for (int i = 0; i < count; ++i) {
            print(&frames[i]);
        }
        puts("");
    }
    return 0;
}
