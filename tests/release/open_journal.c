/* Restores a gauge from the two flash pages on standard input, and writes what it would save. */
#include <stdio.h>
#include <string.h>

#include "my_cell.h"

/* As the stored journal was written. */
#define PAGE_BYTES 1024
#define SLOT_BYTES 176

static uint8_t pages[2][PAGE_BYTES];

static int read_flash(void *context, uint8_t page, uint32_t offset, void *bytes, size_t size) {
    (void)context;
    memcpy(bytes, &pages[page][offset], size);
    return 0;
}

/* A restore has no reason to change the flash. */
static int refuse_write(void *context, uint8_t page, uint32_t offset, const void *bytes,
                        size_t size) {
    (void)context, (void)page, (void)offset, (void)bytes, (void)size;
    return 1;
}

static int refuse_erase(void *context, uint8_t page) {
    (void)context, (void)page;
    return 1;
}

int main(void) {
    static uint8_t slot[SLOT_BYTES], record[CW_STATE_BYTES];
    static const cw_store_config flash = {
        .read = read_flash,
        .write = refuse_write,
        .erase = refuse_erase,
        .buffer = slot,
        .slot_bytes = SLOT_BYTES,
        .page_bytes = PAGE_BYTES,
        .write_bytes = 8,
        .erased_value = 0xFF,
    };
    static cw_store store;
    static cw_gauge gauge;
    cw_gauge_init(&gauge, &my_cell);
    if (!fread(pages, sizeof pages, 1, stdin) || cw_store_init(&store, &flash) != 0 ||
        cw_store_restore(&store, &gauge) != 0) {
        return 1;
    }
    fwrite(record, 1, (size_t)cw_gauge_save(&gauge, record, sizeof record), stdout);
    return 0;
}
