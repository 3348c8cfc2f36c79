/* cw_store on a simulated flash. Usage: harness SCENARIO WRITE_BYTES ERASED_VALUE TRUST [NUMBER] */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cw_store.h"
#include "my_cell.h"

#define PAGE_ROOM 2048
#define SLOTS 3
#define SAVES (4 * SLOTS + 1)
#define NEVER (-1)
#define NOTHING 0 /* The charge of a gauge that restored nothing. */

/* What a cut leaves: nothing more done, wrong bits, or wrong bits that fail to read. */
enum damage { CLEAN, GARBAGE, ECC, DAMAGES };

typedef struct {
    uint8_t bytes[2][PAGE_ROOM];
    bool is_programmed[2][PAGE_ROOM], is_unreadable[2][PAGE_ROOM];
    long steps_to_cut, reads_to_error, erases[2];
    bool is_off, drops_writes;
    enum damage damage;
    uint8_t last_page;
    uint32_t last_offset;
} chip;

static chip flash;
static cw_store_config config;
static cw_store store;
static cw_gauge gauge;

static uint8_t noise(void) {
    static uint32_t state = 1;
    state = state * 1664525u + 1013904223u;
    return (uint8_t)(state >> 24);
}

static bool is_cut_now(chip *self) {
    self->is_off = self->steps_to_cut >= 0 && self->steps_to_cut-- == 0;
    return self->is_off;
}

static void check_access(uint8_t page, uint32_t offset, size_t size) {
    assert(page < 2 && offset + size <= config.page_bytes);
    assert(offset % config.write_bytes == 0 && size % config.write_bytes == 0);
}

static int flash_read(void *context, uint8_t page, uint32_t offset, void *bytes, size_t size) {
    chip *self = context;
    check_access(page, offset, size);
    memcpy(bytes, &self->bytes[page][offset], size);
    return self->is_off || (self->reads_to_error >= 0 && self->reads_to_error-- == 0) ||
           memchr(&self->is_unreadable[page][offset], true, size);
}

static int flash_write(void *context, uint8_t page, uint32_t offset, const void *bytes,
                       size_t size) {
    chip *self = context;
    check_access(page, offset, size);
    if (self->is_off) {
        return 1;
    }
    self->last_page = page;
    self->last_offset = offset;
    uint8_t *const cells = &self->bytes[page][offset];
    const size_t unit = config.write_bytes;
    for (size_t i = 0; i < size; ++i) {
        bool *const is_programmed = &self->is_programmed[page][offset + i - i % unit];
        if (i % unit == 0) {
            assert((!*is_programmed || config.trust_blank_slots) && "programmed twice");
            *is_programmed = true;
        }
        assert(cells[i] == config.erased_value);
        if (is_cut_now(self)) {
            for (size_t j = i - i % unit; self->damage != CLEAN && j < i - i % unit + unit; ++j) {
                cells[j] = noise();
                self->is_unreadable[page][offset + j] = self->damage == ECC;
            }
            return 1;
        }
        if (!self->drops_writes) {
            cells[i] = ((const uint8_t *)bytes)[i];
        }
    }
    return is_cut_now(self);
}

static int flash_erase(void *context, uint8_t page) {
    chip *self = context;
    assert(page < 2);
    if (self->is_off) {
        return 1;
    }
    ++self->erases[page];
    /* Until an erase finishes, no unit of the page is fit to program. */
    memset(self->is_programmed[page], true, PAGE_ROOM);
    for (size_t i = 0; i < config.page_bytes; ++i) {
        if (is_cut_now(self)) {
            for (; self->damage != CLEAN && i < config.page_bytes; ++i) {
                self->bytes[page][i] ^= (uint8_t)(noise() & noise() & noise());
                self->is_unreadable[page][i] = self->damage == ECC;
            }
            return 1;
        }
        self->bytes[page][i] = config.erased_value;
        self->is_unreadable[page][i] = false;
    }
    memset(self->is_programmed[page], false, PAGE_ROOM);
    return is_cut_now(self);
}

static void reset(void) {
    flash.is_off = false;
    flash.steps_to_cut = flash.reads_to_error = NEVER;
    assert(cw_store_init(&store, &config) == 0);
}

static void new_chip(void) {
    memset(&flash, 0, sizeof flash);
    memset(flash.bytes, config.erased_value, sizeof flash.bytes);
    reset();
}

static int save(int64_t charge_uAh) {
    assert(cw_gauge_set(&gauge, CW_TAG_CHARGE_UAH, charge_uAh) == 0);
    return cw_store_save(&store, &gauge);
}

static void save_up_to(int last) {
    for (int charge = 1; charge <= last; ++charge) {
        assert(save(charge) == 0);
    }
}

static int restore_error;

static int64_t restored(void) {
    cw_gauge fresh;
    cw_gauge_init(&fresh, &my_cell);
    restore_error = cw_store_restore(&store, &fresh);
    return cw_gauge_estimate(&fresh)->charge_uAh;
}

/* Cuts each save at each step, with and without a reset before it and after it. */
static void cuts(void) {
    long count = 0;
    new_chip();
    for (int charge = 1; charge <= SAVES; ++charge) {
        const chip flash_before = flash;
        const cw_store store_before = store;
        for (int variant = 0; variant < 4 * DAMAGES; ++variant) {
            for (long step = 0;; ++step, ++count) {
                flash = flash_before;
                store = store_before;
                if (variant & 1) {
                    reset();
                }
                flash.damage = (enum damage)(variant / 4);
                flash.steps_to_cut = step;
                const int error = save(charge);
                assert(error == (flash.is_off ? CW_ERROR_FLASH : 0));
                if (!error) {
                    break;
                }
                flash.is_off = false;
                if (variant & 2) {
                    reset();
                }
                const int64_t survivor = restored();
                assert(survivor == charge - 1 || survivor == charge);

                /* A second cut, early in the next save, must not take the survivor. */
                flash.steps_to_cut = step % 8;
                assert(save(100) == CW_ERROR_FLASH);
                flash.is_off = false;
                if (variant & 2) {
                    reset();
                }

                assert(restored() == survivor);
                assert(save(101) == 0 && restored() == 101);
            }
        }
        flash = flash_before;
        store = store_before;
        assert(save(charge) == 0);
    }
    printf("%ld\n", count);
}

static void unreadable(void) {
    for (int last = 1; last <= SAVES; ++last) {
        for (uint32_t place = 0; place < 2 * SLOTS; ++place) {
            new_chip();
            save_up_to(last);
            const uint32_t page = place / SLOTS, offset = place % SLOTS * config.slot_bytes;
            const bool is_newest = page == flash.last_page && offset == flash.last_offset;
            flash.is_unreadable[page][offset] = true;
            reset();
            assert(restored() == last - is_newest);
            assert(restore_error == (last == 1 && is_newest ? CW_ERROR_FLASH : 0));
            assert(save(100) == 0);
            flash.is_unreadable[page][offset] = false;
            assert(restored() == 100);
        }
    }
}

static void outage(void) {
    for (int last = 1; last <= SAVES; ++last) {
        new_chip();
        save_up_to(last);
        reset();
        flash.reads_to_error = 2 * SLOTS; /* The first read after the search. */
        assert(restored() == last - 1);

        memset(flash.is_unreadable, true, sizeof flash.is_unreadable);
        assert(restored() == NOTHING && restore_error == CW_ERROR_FLASH);
        assert(save(100) == 0);
        memset(flash.is_unreadable, false, sizeof flash.is_unreadable);
        assert(restored() == 100);
    }
}

static void dropped_writes(void) {
    new_chip();
    save_up_to(2);
    flash.drops_writes = true;
    for (int i = 0; i < SAVES; ++i) {
        assert(save(100) == CW_ERROR_FLASH && restored() == 2);
    }
    flash.drops_writes = false;
    assert(save(3) == 0 && restored() == 3);
}

static void program_twice(void) {
    new_chip();
    memset(config.buffer, config.erased_value, config.slot_bytes);
    flash_write(&flash, 0, 0, config.buffer, config.slot_bytes);
    flash_write(&flash, 0, 0, config.buffer, config.slot_bytes);
}

#define REFUSES(member, value, error)                                                              \
    do {                                                                                           \
        cw_store_config bad = config;                                                              \
        bad.member = value;                                                                        \
        assert(cw_store_init(&store, &bad) == error);                                              \
        assert(cw_store_save(&store, &gauge) == CW_ERROR_NULL);                                    \
        assert(cw_store_save_if_due(&store, &gauge, 0) == CW_ERROR_NULL);                          \
        assert(cw_store_restore(&store, &gauge) == CW_ERROR_NULL);                                 \
    } while (0)

static void bad_config(void) {
    assert(cw_store_init(&store, NULL) == CW_ERROR_NULL);
    REFUSES(read, NULL, CW_ERROR_NULL);
    REFUSES(write, NULL, CW_ERROR_NULL);
    REFUSES(erase, NULL, CW_ERROR_NULL);
    REFUSES(buffer, NULL, CW_ERROR_NULL);
    REFUSES(write_bytes, 0, CW_ERROR_WRITE_BYTES);
    REFUSES(slot_bytes, 24, CW_ERROR_SLOT_BYTES);
    REFUSES(slot_bytes, 129, CW_ERROR_SLOT_BYTES);
    REFUSES(page_bytes, 24, CW_ERROR_PAGE_BYTES);
    REFUSES(page_bytes, 2047, CW_ERROR_PAGE_BYTES);
    REFUSES(erased_value, 0x55, CW_ERROR_ERASED_VALUE);
}

static void interval(void) {
    new_chip();
    const uint32_t start = UINT32_MAX - 1000;
    assert(cw_store_save_if_due(&store, &gauge, start) == 0);
    assert(cw_store_save_if_due(&store, &gauge, start + 899999) == 0);
    assert(cw_store_save_if_due(&store, &gauge, start + 900000) == 1);
    assert(cw_store_save_if_due(&store, &gauge, 5) == 0); /* A step back. */
    assert(cw_store_save_if_due(&store, &gauge, 900004) == 0);
    flash.is_off = true;
    assert(cw_store_save_if_due(&store, &gauge, 900005) == CW_ERROR_FLASH);
    flash.is_off = false;
    assert(cw_store_save_if_due(&store, &gauge, 1800004) == 0);
    assert(cw_store_save_if_due(&store, &gauge, 1800005) == 1);
}

static void use_2_kB_pages(long slot_bytes) {
    config.page_bytes = 2048;
    config.slot_bytes = (uint16_t)slot_bytes;
    config.buffer = realloc(config.buffer, config.slot_bytes);
    new_chip();
}

static void year(long slot_bytes) {
    use_2_kB_pages(slot_bytes);
    long saves = 0;
    for (uint32_t minute = 0; minute <= 365 * 24 * 60; ++minute) {
        saves += cw_store_save_if_due(&store, &gauge, minute * 60000);
    }
    printf("%ld %ld %ld\n", saves, flash.erases[0], flash.erases[1]);
}

static void resets(long count) {
    use_2_kB_pages(128);
    for (long charge = 1; charge <= count; ++charge) {
        reset();
        assert(restored() == charge - 1 && save(charge) == 0);
    }
    printf("%ld\n", flash.erases[0] + flash.erases[1]);
}

/* Restores from the pages on standard input, saves, and prints the slot written. */
static void image(long charge) {
    use_2_kB_pages(128);
    assert(fread(flash.bytes, 1, sizeof flash.bytes, stdin) == sizeof flash.bytes);
    const long found = (long)restored();
    printf("%d %ld ", restore_error, found);
    assert(save(charge) == 0 && restored() == charge);
    for (size_t i = 0; i < config.slot_bytes; ++i) {
        printf("%02x", flash.bytes[flash.last_page][flash.last_offset + i]);
    }
}

int main(int count, char **arguments) {
    assert(count >= 5);
    const int unit = atoi(arguments[2]);
    config.read = flash_read;
    config.write = flash_write;
    config.erase = flash_erase;
    config.context = &flash;
    config.write_bytes = (uint16_t)unit;
    config.slot_bytes = (uint16_t)((CW_STORE_MIN_SLOT_BYTES + 2 * unit - 1) / unit * unit);
    config.page_bytes = (uint32_t)(SLOTS * config.slot_bytes + unit);
    config.erased_value = (uint8_t)atoi(arguments[3]);
    config.trust_blank_slots = atoi(arguments[4]);
    config.buffer = malloc(config.slot_bytes); /* Exactly, so that ASan sees an overrun. */
    cw_gauge_init(&gauge, &my_cell);

#define SCENARIO(name, parameters)                                                                 \
    if (strcmp(arguments[1], #name) == 0) {                                                        \
        name parameters;                                                                           \
        return 0;                                                                                  \
    }
    const long number = count > 5 ? atol(arguments[5]) : 0;
    SCENARIO(cuts, ())
    SCENARIO(unreadable, ())
    SCENARIO(outage, ())
    SCENARIO(dropped_writes, ())
    SCENARIO(program_twice, ())
    SCENARIO(bad_config, ())
    SCENARIO(interval, ())
    SCENARIO(year, (number))
    SCENARIO(resets, (number))
    SCENARIO(image, (number))
    return 2;
}
