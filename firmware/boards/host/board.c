/* This computer as a board. Its serial line is standard input and output. */
#include "cw_board.h"

#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#ifdef CW_LIVE
#error "The host has no live mode."
#endif

void cw_board_init(void) {
#ifdef _WIN32
    /* Or line ends would be translated. */
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
#endif
}

int cw_board_read(void) {
    const int byte = getchar();
    return byte == EOF ? CW_BOARD_CLOSED : byte;
}

void cw_board_write(uint8_t byte) {
    /* A zero ends each frame. */
    if (putchar(byte) == EOF || (byte == 0 && fflush(stdout) == EOF)) {
        exit(EXIT_FAILURE);
    }
}

uint32_t cw_board_cycles(void) {
    return 0;
}

int main(void) {
    cw_app_run();
    return 0;
}
