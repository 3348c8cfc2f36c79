#include "cw_divide.h"
#include "cw_gauge.h"

#define FIRST_MISSING ((uint32_t)CW_SAMPLER_FIRST_MISSING)

static uint32_t distance(int32_t a, int32_t b) {
    return a > b ? (uint32_t)a - (uint32_t)b : (uint32_t)b - (uint32_t)a;
}

static inline bool is_inside(const cw_track *track, int32_t reading) {
    return (uint32_t)reading - track->first < track->count;
}

/* Moves the window for a reading that starts a track or has left the window, and returns the
 * event's value. Readings stay a step away from the limits of int32_t, so nothing overflows. */
static int32_t move_window(cw_track *track, const cw_sampler_levels *levels, int32_t reading,
                           int kind) {
    const int32_t rest = reading % levels->step;
    const int32_t level_under = reading - rest - (rest < 0 ? levels->step : 0);
    const int32_t level_over = rest ? level_under + levels->step : level_under;
    int32_t value = reading, below = level_over - levels->step, above = level_under + levels->step;
    if (kind == CW_EVENT_RISE) {
        const int32_t passed = (int32_t)(track->first + track->count);
        value = level_under > passed ? level_under : passed;
        below = level_under - levels->hysteresis;
    } else if (kind == CW_EVENT_FALL) {
        const int32_t passed = (int32_t)(track->first - 1);
        value = level_over < passed ? level_over : passed;
        above = level_over + levels->hysteresis;
    }
    track->first = (uint32_t)(below < -CW_READING_LIMIT ? -CW_READING_LIMIT : below + 1);
    track->count = (above > CW_READING_LIMIT ? FIRST_MISSING : (uint32_t)above) - track->first;
    return value;
}

static int kind_of(const cw_gauge *gauge, const cw_track *track, int32_t reading,
                   uint32_t longest_silence_ms) {
    const bool tracking = track->count != 0 && track->first != FIRST_MISSING;
    if (!cw_is_present(reading)) {
        return tracking ? CW_EVENT_LOST : CW_EVENT_NONE;
    }
    if (!tracking || gauge->estimate.clock_flags) {
        return CW_EVENT_START;
    }
    if (!is_inside(track, reading)) {
        return reading > track->previous ? CW_EVENT_RISE : CW_EVENT_FALL;
    }
    return track->quiet_ms >= longest_silence_ms ? CW_EVENT_SILENCE : CW_EVENT_NONE;
}

static void raise_event(cw_gauge *gauge, const cw_sampler_levels *levels, int channel,
                        int32_t reading) {
    cw_track *track = &gauge->sampler.tracks[channel];
    cw_estimate *estimate = &gauge->estimate;
    const int kind = estimate->event_kind[channel];
    uint32_t age_ms = 0;
    if (kind == CW_EVENT_SILENCE) {
        estimate->event_value[channel] = reading;
    } else if (kind != CW_EVENT_LOST) {
        const int32_t value = move_window(track, levels, reading, kind);
        estimate->event_value[channel] = value;
        if (value != reading) {
            /* On the straight line from the previous reading, which lay inside the window. */
            const uint64_t area = (uint64_t)gauge->clock.interval_ms * distance(reading, value);
            age_ms = (uint32_t)cw_divide(area, distance(reading, track->previous));
        }
    }
    estimate->event_time_ms[channel] = gauge->clock.tick_ms - age_ms;
    estimate->event_count += 1;
    track->quiet_ms = 0;
}

CW_APART static void follow_each(cw_gauge *gauge, const cw_sampler_config *config,
                                 const cw_sample *sample) {
    cw_sampler *sampler = &gauge->sampler;
    const int32_t readings[] = {sample->voltage_uV, sample->current_uA, sample->temperature_mdegC};
    uint32_t longest_quiet_ms = 0;
    for (int channel = 0; channel < CW_CHANNELS; ++channel) {
        cw_track *track = &sampler->tracks[channel];
        const int32_t reading = readings[channel];
        track->quiet_ms += sampler->elapsed_ms;
        const int kind = kind_of(gauge, track, reading, config->longest_silence_ms);
        gauge->estimate.event_kind[channel] = (uint8_t)kind;
        if (kind != CW_EVENT_NONE) {
            raise_event(gauge, &config->levels[channel], channel, reading);
        }
        if (!cw_is_present(reading)) {
            track->first = FIRST_MISSING;
            track->count = 1 - 2 * FIRST_MISSING;
        } else if (track->quiet_ms > longest_quiet_ms) {
            longest_quiet_ms = track->quiet_ms;
        }
        track->previous = reading;
    }
    sampler->elapsed_ms = 0;
    sampler->due_ms = config->longest_silence_ms - longest_quiet_ms;
}

void cw_sampler_update(cw_gauge *gauge, const cw_sampler_config *config, const cw_sample *sample) {
    cw_sampler *sampler = &gauge->sampler;
    cw_track *tracks = sampler->tracks;
    sampler->elapsed_ms += gauge->clock.interval_ms;
    if (gauge->estimate.clock_flags || sampler->elapsed_ms >= sampler->due_ms ||
        !is_inside(&tracks[CW_CHANNEL_VOLTAGE], sample->voltage_uV) ||
        !is_inside(&tracks[CW_CHANNEL_CURRENT], sample->current_uA) ||
        !is_inside(&tracks[CW_CHANNEL_TEMPERATURE], sample->temperature_mdegC)) {
        follow_each(gauge, config, sample);
        return;
    }
    tracks[CW_CHANNEL_VOLTAGE].previous = sample->voltage_uV;
    tracks[CW_CHANNEL_CURRENT].previous = sample->current_uA;
    tracks[CW_CHANNEL_TEMPERATURE].previous = sample->temperature_mdegC;
    for (int channel = 0; channel < CW_CHANNELS; ++channel) {
        gauge->estimate.event_kind[channel] = CW_EVENT_NONE;
    }
}
