/* The hourly spread of a pack's cell voltages, its forecast for the next day, and a warning of its
 * limit. Hours count from the first sample. Spreads are in tenths of a millivolt, and a departure
 * is a distance from the pack's own level, as a share of that level in Q12. */
#ifndef CW_SPREAD_H
#define CW_SPREAD_H

#include "cw_spread_config.h"

#if CW_SPREAD_BITS == 16
typedef int16_t cw_spread_activation;
#else
typedef int8_t cw_spread_activation;
#endif

/* The hour under way. */
typedef struct {
    int32_t load, centre_mV; /* Sums. A load is 2^14 microamps. */
    uint16_t taken;          /* The number of trusted readings. */
    uint16_t cover_s;        /* The time that they stand for. */
    uint16_t doubt_s;        /* The time that distrusted ones stand for. */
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
    int16_t day[CW_SPREAD_DAY_H];      /* The usual departure at each time of day. */
    uint8_t days[CW_SPREAD_DAY_H];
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
