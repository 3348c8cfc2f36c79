/* An application that keeps all that a gauge can write: a dump, an event log and a flash journal.
 * It reads steps as scripts/replays/player.c does, and writes those three files where it runs. */
#include <stdio.h>
#include <string.h>

#include "my_cell.h"

enum call { INIT, UPDATE, SLEEP, SET, SAVE, REBOOT };

#define PAGE_BYTES 1024
#define SLOT_BYTES 176

static cw_gauge gauge;
static cw_recorder recorder;
static cw_store store;
static uint8_t ring[12288], pages[2][PAGE_BYTES], slot[SLOT_BYTES];

static int read_flash(void *context, uint8_t page, uint32_t offset, void *bytes, size_t size) {
    (void)context;
    memcpy(bytes, &pages[page][offset], size);
    return 0;
}

static int write_flash(void *context, uint8_t page, uint32_t offset, const void *bytes,
                       size_t size) {
    (void)context;
    memcpy(&pages[page][offset], bytes, size);
    return 0;
}

static int erase_flash(void *context, uint8_t page) {
    (void)context;
    memset(pages[page], 0xFF, PAGE_BYTES);
    return 0;
}

static const cw_store_config flash = {
    read_flash, write_flash, erase_flash, NULL, slot, PAGE_BYTES, SLOT_BYTES, 8, 0xFF, false,
};

static void write_file(const char *name, const char *mode, const void *bytes, size_t size) {
    FILE *file = fopen(name, mode);
    fwrite(bytes, 1, size, file);
    fclose(file);
}

#ifdef CW_HAS_SAMPLER
static cw_event_log events;
static uint8_t block[512];

static void write_block(void *context, const uint8_t *bytes, size_t size) {
    (void)context;
    write_file("events.cwe", "ab", bytes, size);
}

#define start_events() cw_event_log_init(&events, &gauge, block, sizeof block, write_block, NULL)
#define add_events() cw_event_log_add(&events, &gauge)
#define flush_events() cw_event_log_flush(&events)
#else
#define start_events() (void)0
#define add_events() (void)0
#define flush_events() (void)0
#endif

static void boot(void) {
    cw_gauge_init(&gauge, &my_cell);
    cw_store_init(&store, &flash);
    cw_store_restore(&store, &gauge);
    start_events();
}

static void shut_down(void) {
    flush_events();
    cw_store_save(&store, &gauge);
}

static int64_t next(void) {
    int64_t number;
    return fread(&number, sizeof number, 1, stdin) ? number : -1;
}

static void update(void) {
    cw_sample sample = {0};
    for (int i = 0; i < CW_INPUT_COUNT; ++i) {
        cw_field_set(&sample, my_cell_wire.inputs[i], next());
    }
    cw_recorder_update(&recorder, &gauge, &sample);
    add_events();
    cw_store_save_if_due(&store, &gauge, sample.time_ms);
}

int main(void) {
    memset(pages, 0xFF, sizeof pages);
    cw_recorder_init(&recorder, ring, sizeof ring);
    boot();
    for (int64_t call = next(); call >= 0; call = next()) {
        int64_t count = next();
        for (; call == UPDATE && count > 0; count -= CW_INPUT_COUNT) {
            update();
        }
        if (call == SLEEP) {
            cw_gauge_sleep(&gauge, (uint32_t)next());
        } else if (call == SET) {
            const int32_t tag = (int32_t)next();
            cw_gauge_set(&gauge, tag, next());
        } else if (call == REBOOT) {
            shut_down();
            boot();
        }
    }
    shut_down();
    write_file("dump.cwd", "wb", ring, sizeof ring);
    write_file("flash.bin", "wb", pages, sizeof pages);

    uint8_t record[CW_STATE_BYTES];
    write_file("last.state", "wb", record, (size_t)cw_gauge_save(&gauge, record, sizeof record));
    return 0;
}
