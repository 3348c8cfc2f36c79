#include "cw_soc_inverter.h"

#include "cw_can_put.h"
#include "cw_numbers.h"

#include <string.h>

static cw_can_frame *begin(cw_can_frame *frame, uint16_t id) {
    memset(frame, 0, sizeof *frame);
    frame->id = id;
    return frame;
}

/* Rounded down. */
static int32_t tenths(int32_t thousandths) {
    return cw_clip(thousandths / 100, 0, INT16_MAX);
}

static int32_t rounded(int32_t value, int32_t step) {
    return (value + (value < 0 ? -step : step) / 2) / step;
}

/* Only the real limits give 0 and 100. */
static int32_t percent(int32_t centipercent) {
    return centipercent % 10000 ? cw_clip(rounded(centipercent, 100), 1, 99) : centipercent / 100;
}

static int32_t health_percent(const cw_estimate *estimate) {
#ifdef CW_HAS_CAPACITY
    if (estimate->health_centipercent >= 0) {
        return cw_min(rounded(estimate->health_centipercent, 100), 100);
    }
#endif
    (void)estimate;
    return 100;
}

static bool put_readings(cw_can_frame *frame, const cw_sample *sample) {
    const int32_t readings[] = {sample->voltage_uV, sample->current_uA, sample->temperature_mdegC};
    static const int32_t steps[] = {10000, 100000, 100};
    for (int i = 0; i < 3; ++i) {
        if (!cw_is_present(readings[i]) || cw_abs(rounded(readings[i], steps[i])) > INT16_MAX) {
            return false;
        }
        cw_can_put(frame, rounded(readings[i], steps[i]), 2);
    }
    return true;
}

int cw_inverter_pack(const cw_inverter_status *status, const cw_sample *sample,
                     const cw_estimate *estimate, cw_can_frame frames[CW_INVERTER_FRAMES]) {
    cw_can_frame *frame = begin(frames, 0x351);
    cw_can_put(frame, tenths(status->charge_mV), 2);
    cw_can_put(frame, tenths(status->charge_mA), 2);
    cw_can_put(frame, tenths(status->discharge_mA), 2);
    cw_can_put(frame, tenths(cw_min(status->discharge_mV, INT32_MAX - 99) + 99), 2);

    if (estimate->display_centipercent >= 0) {
        cw_can_put(begin(++frame, 0x355), percent(estimate->display_centipercent), 2);
        cw_can_put(frame, health_percent(estimate), 2);
    }
    frame += put_readings(begin(frame + 1, 0x356), sample);

    cw_can_put(begin(++frame, 0x359), status->protections, 2);
    cw_can_put(frame, status->warnings, 2);
    cw_can_put(frame, cw_max(status->modules, 1), 1);
    cw_can_put(frame, 0x4E50, 2); /* "PN" */

    const int enables = (tenths(status->charge_mA) ? CW_INVERTER_CHARGE_ENABLE : 0) |
                        (tenths(status->discharge_mA) ? CW_INVERTER_DISCHARGE_ENABLE : 0);
    cw_can_put(begin(++frame, 0x35C),
               enables | (status->requests & (CW_REQUEST_FULL_CHARGE | CW_REQUEST_CHARGE_NOW)), 2);

    begin(++frame, 0x35E);
    for (size_t i = 0; i < sizeof status->maker; ++i) {
        cw_can_put(frame, status->maker[i] ? status->maker[i] : ' ', 1);
    }
    return (int)(frame - frames) + 1;
}
