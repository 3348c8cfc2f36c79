/* An ESP32-C3 as its ROM leaves it, with UART0 at 115,200 baud: TX on GPIO21, RX on GPIO20. */
#include "cw_board.h"

#include <string.h>

#ifdef CW_LIVE
#error "For live mode, use the board esp32c3_devkit."
#endif

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_FIFO REGISTER(0x60000000)
#define UART_STATUS REGISTER(0x6000001C)
#define FIFO_BYTES 128
#define WATCHDOG_KEY 0x50D83AA1
#define SUPER_WATCHDOG_KEY 0x8F1D312A

extern uint8_t bss_start[], bss_end[];

/* The UART's own buffer is half of what the bench needs, so it is emptied at every chance. */
static uint8_t ring[CW_BENCH_RECEIVE_BYTES];
static uint32_t received, taken;

/* Returns the bytes that are waiting to be sent. */
static uint32_t drain(void) {
    const uint32_t status = UART_STATUS;
    for (uint32_t waiting = status & 0x3FF; waiting && received - taken < sizeof ring; --waiting) {
        ring[received++ % sizeof ring] = (uint8_t)UART_FIFO;
    }
    return status >> 16 & 0x3FF;
}

/* The ROM starts the watchdogs of the RTC and of timer group 0, and the super watchdog. */
void cw_board_init(void) {
    REGISTER(0x600080A8) = WATCHDOG_KEY;
    REGISTER(0x60008090) = 0;
    REGISTER(0x6001F064) = WATCHDOG_KEY;
    REGISTER(0x6001F048) = UINT32_C(1) << 22; /* Off, and take the change. */
    REGISTER(0x600080B0) = SUPER_WATCHDOG_KEY;
    REGISTER(0x600080AC) |= UINT32_C(1) << 31; /* It feeds itself. */
}

int cw_board_read(void) {
    while (received == taken) {
        drain();
    }
    return ring[taken++ % sizeof ring];
}

void cw_board_write(uint8_t byte) {
    while (drain() >= FIFO_BYTES - 1) {
    }
    UART_FIFO = byte;
}

uint32_t cw_board_cycles(void) {
    return 0;
}

__attribute__((used)) static void start(void) {
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    cw_app_run();
}

__attribute__((naked)) void reset_handler(void) {
    __asm__ volatile("la sp, stack_top\n\tj start");
}
