/* Live mode's two pages: the last 4 kB of flash, or on an F4 the starts of sectors 6 and 7. The
 * store reads back what it writes, which finds any failure. */
#include "stm32.h"

#include <string.h>

#ifdef CW_LIVE
#if defined(BOARD_F4)
#define FLASH(offset) REGISTER(0x40023C00 + (offset))
#define PAGE_AT(page) (0x08040000u + 0x20000u * (page))
#define LOCK BIT(31)
enum { KEYR = 4, SR = 0xC, CR = 0x10, BUSY = 1 << 16, RESULTS = 0xF3, START = 1 << 16 };
enum { WORDS = 2 << 8, PROGRAM = 1 | WORDS, PAGE_BYTES = 16384, WRITE_BYTES = 4 };
typedef uint32_t unit;
#else
#define FLASH(offset) REGISTER(0x40022000 + (offset))
#define PAGE_AT(page) (0x08000000u + 1024u * BOARD_FLASH_KB - 2048u * (2u - (page)))
#ifdef BOARD_G0
#define LOCK BIT(31)
enum {
    KEYR = 8,
    SR = 0x10,
    CR = 0x14,
    ECCR = 0x18,
    BUSY = 1 << 16 | 1 << 18,
    RESULTS = 0xC3FB,
    START = 1 << 16
};
enum { PROGRAM = 1, PAGE_BYTES = 2048, WRITE_BYTES = 8 };
typedef uint32_t unit;
#else
#define LOCK BIT(7)
enum { KEYR = 4, SR = 0xC, CR = 0x10, AR = 0x14, BUSY = 1 << 0, RESULTS = 0x34, START = 1 << 6 };
enum { PROGRAM = 1, PAGE_BYTES = 2048, WRITE_BYTES = 2 };
typedef uint16_t unit;
#endif
#endif
enum { ERASE = 1 << 1 };

#ifdef BOARD_G0
/* A write that was cut reads as a double ECC error. The slot's CRC then fails. */
void NMI_Handler(void) {
    FLASH(ECCR) = BIT(31);
}
#endif

static void finish(void) {
    __asm__ volatile("dsb" ::: "memory");
    while (FLASH(SR) & BUSY) {
    }
}

static void begin(uint32_t operation) {
    finish();
    if (FLASH(CR) & LOCK) {
        FLASH(KEYR) = 0x45670123;
        FLASH(KEYR) = 0xCDEF89AB;
    }
    FLASH(SR) = RESULTS;
    FLASH(CR) = operation;
}

static void run_erase(uint32_t operation) {
    FLASH(CR) = operation | START;
    finish();
    FLASH(CR) = LOCK;
}

static int erase_page(void *context, uint8_t page) {
    (void)context;
#if defined(BOARD_F4)
    const uint32_t operation = ERASE | WORDS | (6u + page) << 3;
    begin(operation);
    run_erase(operation);
#elif defined(BOARD_G0)
    const uint32_t operation = ERASE | (PAGE_AT(page) - 0x08000000u) / PAGE_BYTES << 3;
    begin(operation);
    run_erase(operation);
#else
    /* The smaller chips erase 1 kB at a time, and the larger 2. */
    for (uint32_t offset = 0; offset < PAGE_BYTES; offset += BOARD_ERASE_BYTES) {
        begin(ERASE);
        FLASH(AR) = PAGE_AT(page) + offset;
        run_erase(ERASE);
    }
#endif
    return 0;
}

static int write_slot(void *context, uint8_t page, uint32_t offset, const void *bytes,
                      size_t size) {
    (void)context;
    begin(PROGRAM);
    for (size_t done = 0; done < size; done += sizeof(unit)) {
        unit value;
        memcpy(&value, (const uint8_t *)bytes + done, sizeof value);
        *(volatile unit *)(PAGE_AT(page) + offset + done) = value;
        if ((done + sizeof value) % WRITE_BYTES == 0) {
            finish();
        }
    }
    FLASH(CR) = LOCK;
    return 0;
}

static int read_slot(void *context, uint8_t page, uint32_t offset, void *bytes, size_t size) {
    (void)context;
    memcpy(bytes, (const void *)(PAGE_AT(page) + offset), size);
    return 0;
}

const cw_store_config *cw_board_flash(void) {
    static uint8_t buffer[CW_BOARD_SLOT_BYTES];
    static const cw_store_config config = {
        .read = read_slot,
        .write = write_slot,
        .erase = erase_page,
        .buffer = buffer,
        .page_bytes = PAGE_BYTES,
        .slot_bytes = sizeof buffer,
        .write_bytes = WRITE_BYTES,
        .erased_value = 0xFF,
    };
    return &config;
}
#endif
