/* Apart from its user, so that the compiler cannot fold in the values of a weak constant. */
#include "cw_live.h"

/* A divider of 2, a current amplifier of 200 mV/A around half of 3.3 V, and a sensor of 10 mV/degC
 * that gives 500 mV at 0 degC. The window is 10 mV of the cell's. */
__attribute__((weak)) const cw_calibration cw_live_calibration = {
    .voltage = {0, 2000000},
    .current = {1650000, 5000000},
    .temperature = {500000, 100000},
    .window_uV = 5000,
};
