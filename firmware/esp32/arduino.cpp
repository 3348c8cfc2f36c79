/* The entry points and the analog pins, under Arduino. */
#include <Arduino.h>

#include "cw_board.h"

extern "C" void cw_board_start_task(void);

void setup() {
    cw_board_start_task();
}

void loop() {
    delay(1000);
}

#ifdef CW_LIVE
void cw_board_read_pins(int32_t pins_uV[CW_BOARD_PINS], int32_t) {
    const uint8_t pins[] = {BOARD_VOLTAGE_PIN, BOARD_CURRENT_PIN, BOARD_TEMPERATURE_PIN};
    analogReadResolution(12);
    for (int i = 0; i < CW_BOARD_PINS; ++i) {
        const int counts = analogRead(pins[i]);
        pins_uV[i] = counts > 0 && counts < 4095 ? 1000 * (int32_t)analogReadMilliVolts(pins[i]) : CW_MISSING;
    }
}
#endif
