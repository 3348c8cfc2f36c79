/* Gathers samples into hours. */
#include "cw_gauge.h"
#include "cw_numbers.h"

#include <string.h>

CW_SMALL static int16_t median(const int16_t *values, int count) {
    int16_t ranked[CW_SPREAD_KEPT];
    for (int i = 0; i < count; ++i) {
        int k = i;
        for (; k > 0 && ranked[k - 1] > values[i]; --k) {
            ranked[k] = ranked[k - 1];
        }
        ranked[k] = values[i];
    }
    return (int16_t)((ranked[(count - 1) / 2] + ranked[count / 2] + 1) / 2);
}

/* The readings stay evenly spaced: when there is no room, every other one goes. */
static void take(cw_spread_hour *hour, const cw_cells *cells, int32_t current_uA) {
    if (cells->spread < 0) {
        hour->doubt_s = (uint16_t)(hour->doubt_s + (uint16_t)cells->pace_s);
        return;
    }
    if (!(hour->taken & ((1U << hour->halvings) - 1))) {
        if (hour->count == CW_SPREAD_KEPT) {
            for (hour->count = 0; hour->count < CW_SPREAD_KEPT / 2; ++hour->count) {
                hour->kept[hour->count] = hour->kept[2 * hour->count];
            }
            hour->halvings++;
        }
        hour->kept[hour->count++] = cells->spread;
        hour->median = median(hour->kept, hour->count);
    }
    hour->taken++;
    hour->cover_s = (uint16_t)(hour->cover_s + (uint16_t)cells->pace_s);
    hour->load += cw_is_present(current_uA) ? current_uA >> CW_SPREAD_LOAD_BITS : 0;
    hour->centre_mV += cells->centre / CW_SPREAD_COUNTS_PER_MV;
}

CW_SMALL static void close_hour(cw_gauge *gauge, const cw_spread_config *config) {
    cw_spread_hour *hour = &gauge->spread.hour;
    const int32_t least_s =
        hour->taken >= CW_SPREAD_LEAST_READINGS ? CW_SPREAD_LEAST_COVER_S : CW_SPREAD_HOUR_S / 2;
    gauge->spread.into_s -= CW_SPREAD_HOUR_S;
    if (hour->cover_s >= cw_max(least_s, hour->doubt_s)) {
        cw_spread_forecast(gauge, config, hour->median, hour->load / hour->taken,
                           hour->centre_mV / hour->taken);
    } else {
        cw_spread_forecast(gauge, config, -1, 0, 0);
    }
    memset(hour, 0, sizeof *hour);
}

/* A sample belongs to the hour in which most of the time around it falls, so an hourly one closes
 * its own hour. */
void cw_spread_update(cw_gauge *gauge, const cw_spread_config *config, const cw_sample *sample) {
    cw_spread *state = &gauge->spread;
    const int32_t slack_s = gauge->cells.pace_s / 2;
    state->into_s += gauge->cells.elapsed_s;
    if (state->into_s > CW_SPREAD_LONGEST_S) {
        state->into_s =
            CW_SPREAD_LONGEST_S + (state->into_s - CW_SPREAD_LONGEST_S) % CW_SPREAD_DAY_S;
    }
    while (state->into_s > CW_SPREAD_HOUR_S + slack_s) {
        close_hour(gauge, config);
    }
    if (gauge->cells.pace_s) {
        take(&state->hour, &gauge->cells, sample->current_uA);
    }
    while (state->into_s > CW_SPREAD_HOUR_S - cw_max(slack_s, 1)) {
        close_hour(gauge, config);
    }
}

bool cw_spread_accepts(const cw_gauge *gauge, const cw_spread_config *config, int32_t tag,
                       int32_t value) {
    (void)value;
    if (tag == CW_TAG_SPREAD_LEVEL) {
        return config->level_hours > 0;
    }
    return tag != CW_TAG_HOUR_MEDIAN_100UV || gauge->spread.hour.cover_s > 0;
}

/* The median of an hour that was under way comes back as one reading. */
CW_SMALL void cw_spread_changed(cw_gauge *gauge, const cw_spread_config *config, int32_t tag) {
    cw_spread_hour *hour = &gauge->spread.hour;
    if (tag && tag < CW_TAG_INTO_HOUR_S) {
        return;
    }
    if (hour->cover_s && !hour->taken) {
        hour->taken = CW_SPREAD_LEAST_READINGS;
        hour->centre_mV = CW_SPREAD_LEAST_READINGS * config->feed.centre_mV;
    }
    if (hour->cover_s && (!tag || tag == CW_TAG_HOUR_MEDIAN_100UV || !hour->count)) {
        hour->kept[0] = hour->median;
        hour->count = 1;
    }
    cw_spread_resume(gauge, config);
}
