/* The hourly spread of a pack's cell voltages, its forecast for the next day, and a warning of its
 * limit. Hours count from the first sample. Spreads are in tenths of a millivolt, and a departure
 * is a distance from the pack's own level, as a share of that level in Q12. */
#ifndef CW_SPREAD_H
#define CW_SPREAD_H

#include "cw_types.h"

#define CW_SPREAD_HORIZONS 24
#define CW_SPREAD_MEMBERS 6
#define CW_SPREAD_KEPT 32

enum cw_spread_warning {
    CW_SPREAD_EXPECTED = 1, /* The limit may be reached in hours_left. */
    CW_SPREAD_OVER = 2      /* The last observed hour reached it. */
};

#if CW_SPREAD_BITS == 16
typedef int16_t cw_spread_activation;
#else
typedef int8_t cw_spread_activation;
#endif

/* How the network is fed and read. Gains are in Q8, and the output's in Q16. */
typedef struct {
    int32_t spread_gain, load_gain, centre_gain, output_gain;
    int16_t centre_mV, output_zero_point, state_zero_points[4];
    uint8_t inputs, state_stride;
} cw_spread_feed;

typedef struct {
    int32_t level; /* Q8. It is used if level_hours is 0. */
    int16_t limit;
    int16_t level_hours;
    int16_t error; /* Q12: of the next hour's forecast, until the gauge has seen its own. */
    struct {
        int16_t response[CW_SPREAD_HORIZONS], lags[CW_SPREAD_HORIZONS]; /* Q12. */
    } arma;
    int16_t weights[CW_SPREAD_HORIZONS][CW_SPREAD_MEMBERS]; /* Q12; a row sums to at most 1. */
    int16_t below[CW_SPREAD_HORIZONS], above[CW_SPREAD_HORIZONS]; /* Q8 errors. */
    cw_spread_feed feed;
    cw_network forecaster;
} cw_spread_config;

/* The hour under way. */
typedef struct {
    int32_t load, centre_mV; /* Sums. A load is 2^14 microamps. */
    uint16_t taken, cover_s, doubt_s;
    uint8_t count, halvings; /* One reading in 2^halvings is kept. */
    int16_t kept[CW_SPREAD_KEPT];
    int16_t median; /* Of those, so that a saved state has it. */
} cw_spread_hour;

typedef struct {
    cw_spread_hour hour;
    int32_t into_s;                    /* Since that hour began. */
    int32_t level, recent_level;       /* Q8: of many hours, and of the last few. */
    int32_t error;                     /* Q20. */
    int32_t last, recent, usual;       /* Departures, within +-2^17. */
    int32_t ahead[CW_SPREAD_HORIZONS]; /* The ARMA model's. */
    int16_t day[24];                   /* The usual departure at each time of day. */
    uint8_t days[24];
    uint8_t now, hours, standing_h;
    uint8_t fresh_h; /* Counts down from the last observed hour. At 0 there is no forecast. */
#if CW_SPREAD_BITS
    cw_spread_activation states[CW_SPREAD_STATES];
#endif
} cw_spread;

void cw_spread_update(struct cw_gauge *gauge, const cw_spread_config *config,
                      const struct cw_sample *sample);

/* A fixed level cannot be set, nor the median of an hour that has no reading. */
bool cw_spread_accepts(const struct cw_gauge *gauge, const cw_spread_config *config, int32_t tag,
                       int32_t value);

/* Takes up values that were set or restored. */
void cw_spread_changed(struct cw_gauge *gauge, const cw_spread_config *config, int32_t tag);

/* Private: works out all that follows from the saved values. */
void cw_spread_resume(struct cw_gauge *gauge, const cw_spread_config *config);

/* Private: takes the next hour, whose spread is -1 if it was not observed. */
void cw_spread_forecast(struct cw_gauge *gauge, const cw_spread_config *config, int32_t spread,
                        int32_t load, int32_t centre_mV);

#endif
