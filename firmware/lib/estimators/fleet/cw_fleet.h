/* SOC as a vehicle itself reports it: a curve of the open-circuit voltage (OCV), a weighted sum of
 * features, and boosted trees on top. It works on the first usable sample of each second.
 *
 * Leave the lowest and highest cell at 0 if you do not have them, and give CW_MISSING for an
 * unknown speed, odometer or temperature. */
#ifndef CW_FLEET_H
#define CW_FLEET_H

#include "cw_fleet_config.h"

/* Currents are in Q8 milliamps, and a cell's voltages in Q8 microvolts. */
typedef struct {
    int64_t counted_uAh; /* At the last frame. */
    int32_t lags[3], load;
    int32_t rested[3]; /* The averages of the OCV. */
    int32_t excess;
    int32_t behind_uAh[3]; /* Counted since the middle of each average of the OCV. */
    int32_t waited_ms, step_ms, weight_ms, positive_ms;
    int32_t trip_ms, trip_uAh, parked_s;
    int32_t since_uAh;             /* Since it was last full; at most 0. */
    int32_t since_s, since_ms;     /* Since it was last charging. */
    int32_t charged_uV, charged_m; /* At the end of the last charge, or 0. */
    bool is_broken;                /* The charge since the last frame is not known. */
} cw_fleet;

void cw_fleet_update(struct cw_gauge *gauge, const cw_fleet_config *config,
                     const struct cw_sample *sample);

/* Takes up a value that was set, or with a tag of 0, all that were restored. */
void cw_fleet_changed(struct cw_gauge *gauge, const cw_fleet_config *config, int32_t tag);

/* Private: takes one frame, and fills in its features. True if pack and cells disagree. */
bool cw_fleet_take_frame(struct cw_gauge *gauge, const cw_fleet_reading *reading,
                         const struct cw_sample *sample, int32_t *features);

#endif
