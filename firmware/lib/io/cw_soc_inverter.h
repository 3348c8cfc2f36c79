/* The CAN frames that solar inverters expect of a low-voltage battery. Send them each second, at
 * 500 kbit/s. */
#ifndef CW_SOC_INVERTER_H
#define CW_SOC_INVERTER_H

#include "cw_can.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CW_INVERTER_FRAMES 6

enum cw_inverter_alarm {
    CW_ALARM_HIGH_VOLTAGE = 1 << 1,
    CW_ALARM_LOW_VOLTAGE = 1 << 2,
    CW_ALARM_HIGH_TEMPERATURE = 1 << 3,
    CW_ALARM_LOW_TEMPERATURE = 1 << 4,
    CW_ALARM_DISCHARGE_CURRENT = 1 << 7,
    CW_ALARM_CHARGE_CURRENT = 1 << 8,
    CW_ALARM_INTERNAL = 1 << 11
};

enum cw_inverter_request { CW_REQUEST_FULL_CHARGE = 1 << 3, CW_REQUEST_CHARGE_NOW = 1 << 5 };

/* The application's part. With all of it zero, neither charge nor discharge is allowed. */
typedef struct {
    int32_t charge_mV, discharge_mV;
    int32_t charge_mA, discharge_mA; /* The most each way, both positive. */
    uint16_t protections,
        warnings; /* Of cw_inverter_alarm: those that have tripped, and the near ones. */
    uint8_t requests;
    uint8_t modules;
    char maker[8]; /* Many inverters look for a name that they know. */
} cw_inverter_status;

/* `sample` is the pack's, as measured. Returns the number of frames. 0x355 is left out while SOC is
 * unknown, and 0x356 if a reading is missing or too large for it. */
int cw_inverter_pack(const cw_inverter_status *status, const cw_sample *sample,
                     const cw_estimate *estimate, cw_can_frame frames[CW_INVERTER_FRAMES]);

#ifdef __cplusplus
}
#endif

#endif
