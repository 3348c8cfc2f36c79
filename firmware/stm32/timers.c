/* Live mode's tick of one second, and the watchdog. */
#include "stm32.h"

#ifdef CW_LIVE
#define SYST_CSR REGISTER(0xE000E010)
#define SYST_RVR REGISTER(0xE000E014)
#define SYST_CVR REGISTER(0xE000E018)
#define IWDG_KR REGISTER(0x40003000)
#define IWDG_PR REGISTER(0x40003004)
#define IWDG_RLR REGISTER(0x40003008)
#define IWDG_SR REGISTER(0x4000300C)

static volatile uint32_t seconds;

void SysTick_Handler(void) {
    seconds += 1;
    timer_is_due = true;
}

void cw_board_start_live(void) {
    SYST_RVR = CLOCK_HZ - 1;
    SYST_CVR = 0;
    SYST_CSR = 7; /* On, with its interrupt, from the core's clock. */

    /* 2,500 counts of 128 are 8 to 10 s, by the family's slow clock. */
    IWDG_KR = 0xCCCC;
    IWDG_KR = 0x5555;
    IWDG_PR = 5;
    IWDG_RLR = 2500;
    /* Until they have reached its own clock, it would bite after 0.4 s. */
    while (IWDG_SR) {
    }
    cw_board_feed_watchdog();
}

void cw_board_feed_watchdog(void) {
    IWDG_KR = 0xAAAA;
}

uint32_t cw_board_time_ms(void) {
    uint32_t whole, left;
    do {
        whole = seconds;
        left = SYST_CVR;
    } while (whole != seconds);
    /* The interrupt comes as the count reaches 0, so 0 is the start of a second. */
    return 1000 * whole + (left ? CLOCK_HZ - left : 0) / (CLOCK_HZ / 1000);
}
#endif
