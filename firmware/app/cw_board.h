/* What a board gives the application: a serial line, and for live mode a clock, pins and flash. */
#ifndef CW_BOARD_H
#define CW_BOARD_H

#include "cw_app_gauge.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { CW_BOARD_CLOSED = -1, CW_BOARD_TIMER = -2, CW_BOARD_LEVEL = -3 };

/* The application. The board's entry point calls it. */
void cw_app_run(void);

void cw_board_init(void);

/* Waits for a byte. Returns CW_BOARD_CLOSED once the line is closed for good, which no chip's ever
 * is. In live mode it returns CW_BOARD_TIMER each second, and may return CW_BOARD_LEVEL.
 * At least CW_BENCH_RECEIVE_BYTES must be kept while the application is busy or writing. */
int cw_board_read(void);

void cw_board_write(uint8_t byte);

/* A count of the core's cycles that wraps, or always 0. */
uint32_t cw_board_cycles(void);

#ifdef CW_LIVE
#define CW_BOARD_PINS 3 /* Voltage, current and temperature. */
#define CW_BOARD_SLOT_BYTES 176

/* Starts the timer, and a watchdog that resets the chip unless it is fed every few seconds. */
void cw_board_start_live(void);
void cw_board_feed_watchdog(void);
uint32_t cw_board_time_ms(void);

/* A pin at either end of its range is CW_MISSING. A board that can will give CW_BOARD_LEVEL when
 * the first pin has moved by `window_uV`. */
void cw_board_read_pins(int32_t pins_uV[CW_BOARD_PINS], int32_t window_uV);

const cw_store_config *cw_board_flash(void);
#endif

#ifdef __cplusplus
}
#endif

#endif
