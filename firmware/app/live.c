#include "cw_live.h"

#ifdef CW_LIVE
#include "internal/cw_divide.h"

static cw_gauge gauge;
static cw_store store;

static int32_t reading_of(int32_t pin_uV, const cw_channel *channel) {
    const int64_t scaled = ((int64_t)pin_uV - channel->zero_uV) * channel->per_volt;
    const uint64_t size = cw_divide_long((uint64_t)(scaled < 0 ? -scaled : scaled), 1000000);
    if (pin_uV == CW_MISSING || size > CW_READING_LIMIT) {
        return CW_MISSING;
    }
    return scaled < 0 ? -(int32_t)size : (int32_t)size;
}

__attribute__((weak)) void cw_live_measure(cw_sample *sample) {
    int32_t pins_uV[CW_BOARD_PINS];
    cw_board_read_pins(pins_uV, cw_live_calibration.window_uV);
#ifdef CW_TAKES_VOLTAGE_UV
    sample->voltage_uV = reading_of(pins_uV[0], &cw_live_calibration.voltage);
#endif
    sample->current_uA = reading_of(pins_uV[1], &cw_live_calibration.current);
#ifdef CW_TAKES_TEMPERATURE_MDEGC
    sample->temperature_mdegC = reading_of(pins_uV[2], &cw_live_calibration.temperature);
#endif
}

void cw_live_start(void) {
    cw_gauge_init(&gauge, APP_WIRE.config);
    if (cw_store_init(&store, cw_board_flash()) == 0 && cw_store_restore(&store, &gauge) == 0) {
        cw_gauge_sleep(&gauge, CW_SLEEP_UNKNOWN);
    }
    cw_board_start_live();
}

void cw_live_step(cw_bench *bench, bool by_level) {
    cw_sample sample = {
        .time_ms = cw_board_time_ms(),
#ifdef CW_TAKES_VOLTAGE_UV
        .voltage_uV = CW_MISSING,
#endif
        .current_uA = CW_MISSING,
#ifdef CW_TAKES_TEMPERATURE_MDEGC
        .temperature_mdegC = CW_MISSING,
#endif
#ifdef CW_TAKES_SPEED_M_PER_H
        .speed_m_per_h = CW_MISSING,
#endif
#ifdef CW_TAKES_ODOMETER_M
        .odometer_m = CW_MISSING,
#endif
    };
    cw_live_measure(&sample);
    cw_gauge_update(&gauge, &sample);
    cw_board_feed_watchdog();
    const int saved = cw_store_save_if_due(&store, &gauge, sample.time_ms);
    cw_bench_report(bench, &sample, cw_gauge_estimate(&gauge),
                    (by_level ? CW_REPORT_BY_LEVEL : 0) | (saved > 0 ? CW_REPORT_SAVED : 0) |
                        (saved < 0 ? CW_REPORT_SAVE_FAILED : 0));
}
#endif
