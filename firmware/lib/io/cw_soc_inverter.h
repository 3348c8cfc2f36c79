/* Makes the CAN frames that solar inverters expect of a low-voltage battery. Send them each second,
 * at 500 kbit/s. The limits and alarms are yours to supply, as the gauge protects nothing.
 *
 * After cw_gauge_update():
 *
 *     const cw_inverter_status status = {
 *         .charge_mV = 56800, .charge_mA = 100000, .discharge_mV = 44800, .discharge_mA = 100000,
 *     };
 *     cw_can_frame frames[CW_INVERTER_FRAMES];
 *     const int count = cw_inverter_pack(&status, &sample, cw_gauge_estimate(&gauge), frames);
 */
#ifndef CW_SOC_INVERTER_H
#define CW_SOC_INVERTER_H

#include "cw_can.h"
#include "cw_inverter_config.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The most frames that cw_inverter_pack() makes. */
#define CW_INVERTER_FRAMES 6

/* The application's part. With all of it zero, neither charge nor discharge is allowed. */
typedef struct {
    int32_t charge_mV;    /* The pack voltage to charge up to. */
    int32_t discharge_mV; /* The pack voltage to discharge down to. */
    int32_t charge_mA;    /* The most charge current. Under 100, charging is not allowed. */
    int32_t discharge_mA; /* The most discharge current, as a positive number. The same holds. */
    uint16_t protections; /* The CW_ALARM_ flags of the protections that have tripped. */
    uint16_t warnings;    /* The CW_ALARM_ flags of those that are near to tripping. */
    uint8_t requests;     /* CW_REQUEST_ flags. */
    uint8_t modules;      /* The number of battery modules. 0 is sent as 1. */
    char maker[8];        /* Many inverters look for a name that they know. */
} cw_inverter_status;

/* `sample` is the pack's, as measured. Returns the number of frames. 0x355 is left out while SOC is
 * unknown, and 0x356 if a reading is missing or too large for it. */
int cw_inverter_pack(const cw_inverter_status *status, const cw_sample *sample,
                     const cw_estimate *estimate, cw_can_frame frames[CW_INVERTER_FRAMES]);

#ifdef __cplusplus
}
#endif

#endif
