/* The serial line at 115,200 baud. USART1 has TX on PA9 and RX on PA10; USART2 on PA2 and PA3. */
#include "stm32.h"

#define USART (BOARD_USART == 1 ? USART1 : 0x40004400)
#define TX_PIN (BOARD_USART == 1 ? 9 : 2)
#define RX_PIN (TX_PIN + 1)

#ifdef NEWER_PERIPHERALS
enum { CR1 = 0x00, BRR = 0x0C, STATUS = 0x1C, ICR = 0x20, RDR = 0x24, TDR = 0x28, UE = 1 << 0 };
#else
enum { STATUS = 0x00, RDR = 0x04, TDR = 0x04, BRR = 0x08, CR1 = 0x0C, UE = 1 << 13 };
#endif
enum { ORE = 1 << 3, RXNE = 1 << 5, TXE = 1 << 7, RE = 1 << 2, TE = 1 << 3, RXNEIE = 1 << 5 };
enum { USART2_CLOCK = 17, BAUD = 115200 };

#define DEMCR REGISTER(0xE000EDFC)
#define DWT_CTRL REGISTER(0xE0001000)
#define DWT_CYCCNT REGISTER(0xE0001004)

volatile bool timer_is_due, level_was_passed;

/* The counts run freely and wrap, which needs a ring whose size is a power of two. */
static volatile uint8_t ring[CW_BENCH_RECEIVE_BYTES];
static volatile uint32_t received, taken;
typedef char ring_is_a_power_of_two[sizeof ring & (sizeof ring - 1) ? -1 : 1];

void USART_HANDLER(void) {
    /* Reading clears an overrun in the older USART. The protocol recovers any byte lost. */
    while (REGISTER(USART + STATUS) & (RXNE | ORE)) {
        const uint8_t byte = (uint8_t)REGISTER(USART + RDR);
#ifdef NEWER_PERIPHERALS
        REGISTER(USART + ICR) = ORE;
#endif
        if (received - taken < sizeof ring) {
            ring[received % sizeof ring] = byte;
            received += 1;
        }
    }
}

/* RX is pulled up, so that an open line idles. */
static void connect_pins(void) {
#ifdef BOARD_F1
    set_nibble(GPIOA, TX_PIN, 0xA);
    set_nibble(GPIOA, RX_PIN, 0x8);
    REGISTER(GPIOA + 0x10) = BIT(RX_PIN);
#else
    set_pair(GPIOA + 0x0C, RX_PIN, 1);
    for (unsigned pin = TX_PIN; pin <= RX_PIN; ++pin) {
        set_nibble(GPIOA + 0x20, pin, USART_FUNCTION);
        set_pair(GPIOA, pin, 2);
    }
#endif
}

void cw_board_init(void) {
    start_clock(&RCC_PORTS, PORT_A_CLOCK);
    start_clock(BOARD_USART == 1 ? &RCC_APB2 : &RCC_APB1,
                BOARD_USART == 1 ? (int)USART1_CLOCK : (int)USART2_CLOCK);
    connect_pins();
    REGISTER(USART + BRR) = (CLOCK_HZ + BAUD / 2) / BAUD;
    REGISTER(USART + CR1) = UE | TE | RE | RXNEIE;
    enable_interrupt(USART_IRQ);
#ifndef NEWER_PERIPHERALS
    DEMCR |= BIT(24);
    DWT_CTRL |= 1;
#endif
}

static bool is_idle(void) {
    return received == taken && !timer_is_due && !level_was_passed;
}

int cw_board_read(void) {
    while (is_idle()) {
        /* A masked interrupt still ends the sleep, so none can slip in before it starts. */
        __asm__ volatile("cpsid i" ::: "memory");
        if (is_idle()) {
            __asm__ volatile("wfi");
        }
        __asm__ volatile("cpsie i\n\tisb" ::: "memory");
    }
    if (timer_is_due || level_was_passed) {
        const int cause = timer_is_due ? CW_BOARD_TIMER : CW_BOARD_LEVEL;
        timer_is_due = level_was_passed = false;
        return cause;
    }
    const uint8_t byte = ring[taken % sizeof ring];
    taken += 1;
    return byte;
}

void cw_board_write(uint8_t byte) {
    while (!(REGISTER(USART + STATUS) & TXE)) {
    }
    REGISTER(USART + TDR) = byte;
}

uint32_t cw_board_cycles(void) {
#ifdef NEWER_PERIPHERALS
    return 0;
#else
    return DWT_CYCCNT;
#endif
}

int main(void) {
    cw_app_run();
    return 0;
}
