/* Live mode: the board measures for itself. Its gauge and its flash are out of the bench's reach.
 */
#ifndef CW_LIVE_H
#define CW_LIVE_H

#include "cw_board.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A reading is (pin - zero_uV) * per_volt, in its own unit. */
typedef struct {
    int32_t zero_uV;
    int32_t per_volt;
} cw_channel;

typedef struct {
    cw_channel voltage, current, temperature;
    int32_t window_uV; /* At the voltage's pin. */
} cw_calibration;

/* These two have defaults. Define either in a file of your own in firmware/app/. */
extern const cw_calibration cw_live_calibration;

/* Fills in the readings, which start as CW_MISSING. The default reads the board's pins. */
void cw_live_measure(cw_sample *sample);

void cw_live_start(void);
void cw_live_step(cw_bench *bench, bool by_level);

#ifdef __cplusplus
}
#endif

#endif
