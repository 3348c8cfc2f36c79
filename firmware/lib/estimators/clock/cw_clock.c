#include "cw_gauge.h"

void cw_clock_update(cw_gauge *gauge, const cw_clock_config *config, const cw_sample *sample) {
    cw_clock *clock = &gauge->clock;
    clock->interval_ms = sample->time_ms - clock->tick_ms;
    clock->tick_ms = sample->time_ms;

    uint8_t flags = 0;
    if (clock->slept) {
        flags = CW_CLOCK_SLEPT;
    } else if (!clock->started) {
        flags = CW_CLOCK_FIRST;
    } else if (clock->interval_ms > config->longest_gap_ms) {
        flags = clock->interval_ms > INT32_MAX ? CW_CLOCK_STEP_BACK : CW_CLOCK_GAP;
    }
    gauge->estimate.clock_flags = flags;
    clock->started = true;
    clock->slept = false;
}

int32_t cw_clock_away_s(const cw_gauge *gauge) {
    const cw_clock *clock = &gauge->clock;
    if (gauge->estimate.clock_flags == CW_CLOCK_SLEPT) {
        if (clock->slept_s == CW_SLEEP_UNKNOWN) {
            return CW_CLOCK_UNKNOWN_AWAY_S;
        }
        return (int32_t)(clock->slept_s < (uint32_t)CW_CLOCK_LONGEST_AWAY_S
                             ? clock->slept_s
                             : (uint32_t)CW_CLOCK_LONGEST_AWAY_S);
    }
    return gauge->estimate.clock_flags == CW_CLOCK_GAP ? (int32_t)(clock->interval_ms / 1000) : 0;
}

int32_t cw_clock_elapsed_ms(const cw_gauge *gauge, int32_t longest_ms) {
    if (!gauge->estimate.clock_flags) {
        return (int32_t)gauge->clock.interval_ms;
    }
    const int32_t away_s = cw_clock_away_s(gauge);
    return away_s < longest_ms / 1000 ? 1000 * away_s : longest_ms;
}
