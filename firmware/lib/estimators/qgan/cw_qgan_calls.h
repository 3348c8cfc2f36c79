/* Predicts the cell's voltage under a load that you are about to apply.
 *
 * After any cw_gauge_update():
 *
 *     const bool can_draw_20_A = cw_qgan_ahead_uV(&gauge, -20000000) > 3000000;
 */
#ifndef CW_QGAN_CALLS_H
#define CW_QGAN_CALLS_H

#include "cw_gauge.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The cell's voltage after ten seconds at a current, or -1 before the first usable sample. A
 * positive current charges the cell. */
int32_t cw_qgan_ahead_uV(const cw_gauge *gauge, int32_t current_uA);

#ifdef __cplusplus
}
#endif

#endif
