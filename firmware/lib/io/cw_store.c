/* A slot: a format version, a sequence number in four bytes, the record, padding, and a CRC of all
 * that. Sequence numbers follow the slots' places, so a lost slot's number is not used again while
 * that slot exists. */
#include "cw_store.h"

#include <string.h>

#include "cw_bytes.h"

#define FORMAT 1
#define HEADER_BYTES 5

typedef struct {
    uint32_t sequence;
    uint32_t slot;
    uint8_t page;
    bool is_found;
    bool read_failed; /* In any slot. */
} search;

/* For numbers that wrap. */
static bool is_before(uint32_t a, uint32_t b) {
    return (uint32_t)(a - b) > (uint32_t)INT32_MAX;
}

/* Reads a slot into the buffer. Returns 0, CW_ERROR_EMPTY, CW_ERROR_CORRUPT or CW_ERROR_FLASH. */
static int load(const cw_store_config *config, uint8_t page, uint32_t slot, uint32_t *sequence) {
    uint8_t *const bytes = config->buffer;
    if (config->read(config->context, page, slot * config->slot_bytes, bytes, config->slot_bytes)) {
        return CW_ERROR_FLASH;
    }
    size_t blank = 0;
    while (blank < config->slot_bytes && bytes[blank] == config->erased_value) {
        ++blank;
    }
    if (blank == config->slot_bytes) {
        return CW_ERROR_EMPTY;
    }
    if (!cw_crc_holds(bytes, config->slot_bytes)) {
        return CW_ERROR_CORRUPT;
    }
    *sequence =
        bytes[1] | (uint32_t)bytes[2] << 8 | (uint32_t)bytes[3] << 16 | (uint32_t)bytes[4] << 24;
    return 0;
}

static bool holds(const cw_store_config *config, uint8_t page, uint32_t slot, uint32_t sequence) {
    uint32_t found = 0;
    return load(config, page, slot, &found) == 0 && found == sequence;
}

/* The newest good slot, of those older than `limit` if one is given. */
static search find_newest(const cw_store *store, const uint32_t *limit) {
    search newest = {0, 0, 0, false, false};
    for (uint8_t page = 0; page < 2; ++page) {
        for (uint32_t slot = 0; slot < store->slot_count; ++slot) {
            uint32_t sequence = 0;
            const int error = load(store->config, page, slot, &sequence);
            if (error == CW_ERROR_FLASH) {
                newest.read_failed = true;
            }
            if (error || (limit && !is_before(sequence, *limit))) {
                continue;
            }
            if (!newest.is_found || is_before(newest.sequence, sequence)) {
                newest.sequence = sequence;
                newest.slot = slot;
                newest.page = page;
                newest.is_found = true;
            }
        }
    }
    return newest;
}

/* Works out where the first save after a reset goes. */
static int locate(cw_store *store) {
    const cw_store_config *config = store->config;
    const search newest = find_newest(store, NULL);
    store->page = store->kept_page = newest.is_found ? newest.page : 1;
    store->first_sequence = newest.sequence - newest.slot;
    store->next_slot = store->slot_count;

    /* An unreadable slot may hold a higher number, and become readable. If no number is known, none
     * may survive; otherwise turning the page erases or outnumbers it. */
    if (newest.read_failed) {
        if (!newest.is_found && config->erase(config->context, store->kept_page)) {
            return CW_ERROR_FLASH;
        }
    } else if (newest.is_found && config->trust_blank_slots) {
        uint32_t sequence;
        while (store->next_slot > newest.slot + 1 &&
               load(config, store->page, store->next_slot - 1, &sequence) == CW_ERROR_EMPTY) {
            --store->next_slot;
        }
    }
    store->is_located = true;
    return 0;
}

/* If every write to the current page failed, this erases that same page again. */
static int turn_page(cw_store *store) {
    const uint8_t page = store->kept_page ? 0 : 1;
    if (store->config->erase(store->config->context, page)) {
        return CW_ERROR_FLASH;
    }
    store->page = page;
    store->first_sequence += store->slot_count;
    store->next_slot = 0;
    return 0;
}

int cw_store_init(cw_store *store, const cw_store_config *config) {
    memset(store, 0, sizeof *store);
    if (!config || !config->read || !config->write || !config->erase || !config->buffer) {
        return CW_ERROR_NULL;
    }
    const uint32_t unit = config->write_bytes;
    if (unit == 0) {
        return CW_ERROR_WRITE_BYTES;
    }
    if (config->slot_bytes < CW_STORE_MIN_SLOT_BYTES || config->slot_bytes % unit) {
        return CW_ERROR_SLOT_BYTES;
    }
    if (config->page_bytes < config->slot_bytes || config->page_bytes % unit) {
        return CW_ERROR_PAGE_BYTES;
    }
    if (config->erased_value != 0xFF && config->erased_value != 0x00) {
        return CW_ERROR_ERASED_VALUE;
    }
    store->config = config;
    store->slot_count = config->page_bytes / config->slot_bytes;
    return 0;
}

int cw_store_restore(const cw_store *store, cw_gauge *gauge) {
    const cw_store_config *config = store->config;
    if (!config) {
        return CW_ERROR_NULL;
    }
    search newest = find_newest(store, NULL);
    /* A marginal slot can pass the search and fail the second read. */
    for (uint32_t tries = 0; newest.is_found && tries < 2 * store->slot_count; ++tries) {
        const uint32_t sequence = newest.sequence;
        if (holds(config, newest.page, newest.slot, sequence)) {
            const uint8_t *const bytes = config->buffer;
            if (bytes[0] != FORMAT) {
                return CW_ERROR_VERSION;
            }
            return cw_gauge_restore(gauge, bytes + HEADER_BYTES,
                                    (size_t)config->slot_bytes - HEADER_BYTES - CW_CRC_BYTES);
        }
        newest = find_newest(store, &sequence);
        newest.read_failed = true;
    }
    return newest.read_failed ? CW_ERROR_FLASH : CW_ERROR_EMPTY;
}

int cw_store_save(cw_store *store, const cw_gauge *gauge) {
    const cw_store_config *config = store->config;
    if (!config) {
        return CW_ERROR_NULL;
    }
    if (!store->is_located && locate(store)) {
        return CW_ERROR_FLASH;
    }
    if (store->next_slot == store->slot_count && turn_page(store)) {
        return CW_ERROR_FLASH;
    }
    /* The slot is spent even if the write fails. */
    const uint32_t slot = store->next_slot++;
    const uint32_t sequence = store->first_sequence + slot;

    uint8_t *const bytes = config->buffer;
    memset(bytes, config->erased_value, config->slot_bytes);
    bytes[0] = FORMAT;
    for (size_t i = 1; i < HEADER_BYTES; ++i) {
        bytes[i] = (uint8_t)(sequence >> (8 * (i - 1)));
    }
    /* It fits: cw_store_init() checked. */
    (void)cw_gauge_save(gauge, bytes + HEADER_BYTES, CW_STATE_BYTES);
    cw_crc_append(bytes, (size_t)config->slot_bytes - CW_CRC_BYTES);

    if (config->write(config->context, store->page, slot * config->slot_bytes, bytes,
                      config->slot_bytes) ||
        !holds(config, store->page, slot, sequence)) {
        return CW_ERROR_FLASH;
    }
    store->kept_page = store->page;
    return 0;
}

int cw_store_save_if_due(cw_store *store, const cw_gauge *gauge, uint32_t time_ms) {
    if (!store->config) {
        return CW_ERROR_NULL;
    }
    /* Neither a reset loop nor a tick that steps back may wear the flash. */
    if (!store->is_timing || is_before(time_ms, store->interval_start_ms)) {
        store->is_timing = true;
        store->interval_start_ms = time_ms;
    }
    if ((uint32_t)(time_ms - store->interval_start_ms) < CW_STORE_INTERVAL_MS) {
        return 0;
    }
    store->interval_start_ms = time_ms;
    const int error = cw_store_save(store, gauge);
    return error ? error : 1;
}
