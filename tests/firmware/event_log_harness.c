/* Reads samples as five 32-bit words each, the last a sleep, and writes their event log. */
#include "cw_sampler_log.h"
#include "my_cell.h"

#include <stdio.h>
#include <stdlib.h>

static void write_block(void *file, const uint8_t *block, size_t size) {
    fwrite(block, 1, size, file);
}

int main(int count, char **arguments) {
    const uint16_t size = (uint16_t)atoi(arguments[count - 1]);
    void *block = malloc(size);
    cw_gauge gauge;
    cw_event_log log;
    cw_gauge_init(&gauge, &my_cell);
    cw_gauge_set(&gauge, CW_TAG_CHARGE_UAH, 123456789);
    const int error = cw_event_log_init(&log, &gauge, block, size, write_block, stdout);
    for (int32_t row[5]; fread(row, sizeof row, 1, stdin);) {
        const cw_sample sample = {.time_ms = (uint32_t)row[0],
                                  .voltage_uV = row[1],
                                  .current_uA = row[2],
                                  .temperature_mdegC = row[3]};
        cw_gauge_sleep(&gauge, (uint32_t)row[4]);
        cw_gauge_update(&gauge, &sample);
        cw_event_log_add(&log, &gauge);
    }
    cw_event_log_flush(&log);
    free(block);
    return -error;
}
