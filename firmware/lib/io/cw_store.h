/* A journal of a gauge's saved state in two flash pages.
 *
 * A power cut during a write or an erase, or a slot that cannot be read, loses at most one save.
 * You own the cw_store and supply the flash driver. Calls on one store, or on its gauge, must not
 * interrupt each other.
 *
 *     static uint64_t slot[128 / 8];
 *     static const cw_store_config flash = {
 *         .read = my_read, .write = my_write, .erase = my_erase,
 *         .buffer = slot, .slot_bytes = sizeof slot,
 *         .page_bytes = 2048, .write_bytes = 8, .erased_value = 0xFF,
 *     };
 *     static cw_store store;
 *
 *     // After cw_gauge_init():
 *     if (cw_store_init(&store, &flash) == 0) {
 *         cw_store_restore(&store, &gauge);
 *     }
 *
 *     // After each cw_gauge_update():
 *     cw_store_save_if_due(&store, &gauge, sample.time_ms);
 *
 *     // Before a shutdown:
 *     cw_store_save(&store, &gauge);
 */
#ifndef CW_STORE_H
#define CW_STORE_H

#include "cw_gauge.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The least time between the saves of cw_store_save_if_due(): 15 minutes. */
#define CW_STORE_INTERVAL_MS UINT32_C(900000)

/* The smallest slot for this gauge: a format, a sequence number, the record and a CRC. */
#define CW_STORE_MIN_SLOT_BYTES (1 + 4 + CW_STATE_BYTES + 4)

/* These extend enum cw_error. */
enum cw_store_error {
    CW_ERROR_EMPTY = -16,       /* The flash holds no good record. */
    CW_ERROR_FLASH = -17,       /* A callback failed, or a slot did not read back after a write. */
    CW_ERROR_NULL = -18,        /* The config, a callback or the buffer is missing. */
    CW_ERROR_WRITE_BYTES = -19, /* write_bytes is zero. */
    CW_ERROR_SLOT_BYTES = -20,  /* slot_bytes is too small, or not whole write units. */
    CW_ERROR_PAGE_BYTES = -21,  /* page_bytes is less than a slot, or not whole write units. */
    CW_ERROR_ERASED_VALUE = -22 /* erased_value is neither 0xFF nor 0x00. */
};

/* Your flash driver, and the shape of its two pages. */
typedef struct {
    /* Each returns 0 once it has finished, and anything else on failure, such as an ECC error.
     * `page` is 0 or 1, and `offset` is within it. Reads and writes are of one whole slot. */
    int (*read)(void *context, uint8_t page, uint32_t offset, void *bytes, size_t size);
    int (*write)(void *context, uint8_t page, uint32_t offset, const void *bytes, size_t size);
    int (*erase)(void *context, uint8_t page);
    void *context;

    /* slot_bytes of RAM, aligned as the driver needs. It is only used during a call. */
    void *buffer;

    uint32_t page_bytes;
    /* At least CW_STORE_MIN_SLOT_BYTES. Slots of another size are not found, so choose a fixed
     * number with room for the gauges of later firmware. */
    uint16_t slot_bytes;
    uint16_t write_bytes; /* The least that the flash can program. */
    uint8_t erased_value; /* 0xFF or 0x00. */

    /* A cut write can leave a slot that looks blank, so the first save after a reset erases a page.
     * Set this to spare that erase, if the flash allows such a slot to be programmed again. */
    bool trust_blank_slots;
} cw_store_config;

/* Its members are private. */
typedef struct {
    const cw_store_config *config;
    uint32_t slot_count;     /* In one page. */
    uint32_t first_sequence; /* Of slot 0 in `page`. */
    uint32_t next_slot;      /* In `page`. At slot_count, the next save erases first. */
    uint32_t interval_start_ms;
    uint8_t page;
    uint8_t kept_page; /* Holds the newest good record, so is never erased. */
    bool is_located;
    bool is_timing;
} cw_store;

/* Checks the config, which must outlive the store. It does not touch the flash. Returns 0, or the
 * error that names the bad member; the other calls then return CW_ERROR_NULL. */
int cw_store_init(cw_store *store, const cw_store_config *config);

/* Restores the newest good record, passing over damaged and unreadable slots. Returns 0, or with
 * the gauge unchanged: CW_ERROR_EMPTY, CW_ERROR_FLASH if there is no good record and a read failed,
 * or CW_ERROR_VERSION, CW_ERROR_RANGE or CW_ERROR_CORRUPT if the gauge refuses that record. */
int cw_store_restore(const cw_store *store, cw_gauge *gauge);

/* Saves now, and reads the slot back. Returns 0 or CW_ERROR_FLASH. Trying again is safe. */
int cw_store_save(cw_store *store, const cw_gauge *gauge);

/* Saves if CW_STORE_INTERVAL_MS has passed since its last attempt, or since its first call. time_ms
 * is a tick that may wrap. Returns 1 if it saved, 0 if no save was due, or CW_ERROR_FLASH. */
int cw_store_save_if_due(cw_store *store, const cw_gauge *gauge, uint32_t time_ms);

#ifdef __cplusplus
}
#endif

#endif
