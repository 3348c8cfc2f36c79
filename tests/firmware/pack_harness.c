/* An application with a recorder, whose size and file are its arguments. It reads commands of 14
 * words each, and writes a result, SOC, the display and the pack's flags after each. */
#include "cw_soc_recorder.h"
#include "my_cell.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE, CONFIGURE, SLEEP, SET, REBOOT };

int main(int count, char **arguments) {
    const size_t size = (size_t)atoi(arguments[count - 2]);
    void *buffer = calloc(size, 1);
    cw_gauge gauge;
    cw_recorder recorder;
    cw_gauge_init(&gauge, &my_cell);
    const int error = cw_recorder_init(&recorder, buffer, size);
    for (int32_t words[14]; fread(words, sizeof words, 1, stdin);) {
        int32_t result = 0;
        if (words[0] == SAMPLE) {
            cw_sample sample;
            memcpy(&sample, words + 1, sizeof sample);
            cw_recorder_update(&recorder, &gauge, &sample);
        } else if (words[0] == CONFIGURE) {
            cw_pack_settings settings;
            memcpy(&settings, words + 1, sizeof settings);
            result = cw_gauge_configure(&gauge, &settings);
        } else if (words[0] == SLEEP) {
            cw_gauge_sleep(&gauge, (uint32_t)words[1]);
        } else if (words[0] == SET) {
            result = cw_gauge_set(&gauge, words[1], words[2]);
        } else {
            uint8_t record[CW_STATE_BYTES];
            cw_gauge_save(&gauge, record, sizeof record);
            cw_gauge_init(&gauge, &my_cell);
            result = cw_gauge_restore_after(&gauge, record, sizeof record, (uint32_t)words[1]);
        }
        const cw_estimate *estimate = cw_gauge_estimate(&gauge);
        const int32_t outputs[] = {result, estimate->soc_centipercent,
                                   estimate->display_centipercent, estimate->pack_flags};
        fwrite(outputs, sizeof outputs, 1, stdout);
    }
    FILE *dump = fopen(arguments[count - 1], "wb");
    fwrite(buffer, 1, size, dump);
    fclose(dump);
    free(buffer);
    return -error;
}
