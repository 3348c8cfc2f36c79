/* The application: a gauge behind the serial protocol, and in live mode another that measures. */
#include "cw_board.h"
#include "cw_live.h"

static int read_byte(void *context) {
    (void)context;
    return cw_board_read();
}

static void write_byte(void *context, uint8_t byte) {
    (void)context;
    cw_board_write(byte);
}

void cw_app_run(void) {
    static cw_bench bench;
    cw_board_init();
    cw_bench_init(&bench, &APP_WIRE, read_byte, write_byte, NULL);
    cw_bench_count_cycles(&bench, cw_board_cycles);
#ifdef CW_LIVE
    cw_live_start();
    for (int cause = cw_bench_poll(&bench); cause != CW_BOARD_CLOSED;
         cause = cw_bench_poll(&bench)) {
        cw_live_step(&bench, cause == CW_BOARD_LEVEL);
    }
#else
    (void)cw_bench_poll(&bench);
#endif
}
