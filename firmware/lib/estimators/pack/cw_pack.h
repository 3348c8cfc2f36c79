/* A pack around the gauge of one cell. The other estimators see only its lowest cell. */
#ifndef CW_PACK_H
#define CW_PACK_H

#include "cw_pack_config.h"
#include "cw_soc_cell.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Of the lowest cell. Loads are rates that discharge it. */
typedef struct {
    int32_t voltage_uV, load, mean_load, peak;
    int32_t least_uV, load_then; /* The least voltage in this period, and the load at it. */
    int32_t drop_uV, waited_ms;
    int32_t left;    /* Q8 centipercent above the cut-off, as the voltage shows it. */
    int32_t trapped; /* Q8 centipercent passed since the voltage was last near that of 40 %. */
    int16_t loaded, level; /* The SOC at which the peak load meets the cut-off, and that of the
                              voltage alone. */
    bool running;
} cw_pack_bottom;

typedef struct {
    int64_t fractions; /* What the counter is to add for this sample. */
    cw_pack_settings settings;
    cw_pack_bottom bottom;
    int32_t voltage_gain, current_gain; /* Q30, from the pack to a cell. */
    int32_t drain_uA, tail_rate;        /* Of a cell. */
    int32_t under_uV, spread_uV; /* The lowest cell under the mean, and the highest over that. */
    int32_t over_uV;             /* The highest cell over the charge voltage. */
    int32_t count_uAh;           /* The monitor's, at the sample before, or CW_MISSING. */
    int32_t part_ms;             /* Toward the next hour. */
    int16_t top;                 /* The lowest cell's SOC at the end of a charge. */
    uint8_t hours;               /* Since that. */
    uint8_t frames;              /* The SOC gauge's, when the energy was last worked out. */
    bool counted;
} cw_pack;

/* Takes the settings that the gauge was generated with. */
void cw_pack_start(struct cw_gauge *gauge, const cw_pack_config *config);

/* Fills in `cell`, the sample for the other estimators. */
void cw_pack_enter(struct cw_gauge *gauge, const cw_pack_config *config,
                   const struct cw_sample *sample, struct cw_sample *cell);

void cw_pack_update(struct cw_gauge *gauge, const cw_pack_config *config,
                    const struct cw_sample *sample);

/* An estimate that is withheld cannot be set. */
bool cw_pack_accepts(const struct cw_gauge *gauge, const cw_pack_config *config, int32_t tag,
                     int32_t value);

void cw_pack_changed(struct cw_gauge *gauge, const cw_pack_config *config, int32_t tag);

/* For the rest of the runtime. */

/* A cell that passes half of its capacity, all of it well under the voltage of 40 %, is another
 * kind of cell. */
static inline bool cw_pack_is_ruled_out(const cw_pack_bottom *bottom) {
    return bottom->trapped >= 5000 << 8 || bottom->trapped <= -(5000 << 8);
}

/* The lowest cell's SOC, in centipercent, while a charge is ending. Otherwise 0. */
static inline int32_t cw_pack_at_top(const cw_pack *pack) {
    const bool ending = pack->over_uV + (pack->settings.charge_uV >> 7) >= 0 &&
                        -pack->bottom.load <= pack->tail_rate;
    return ending ? cw_max(pack->bottom.level, 1) : 0;
}

/* The same, while no more than 4 points are left above the cut-off. */
static inline int32_t cw_pack_at_bottom(const cw_pack *pack) {
    const int32_t left = pack->bottom.left >> 8;
    return left <= 400 ? cw_max(pack->bottom.loaded + left, 1) : 0;
}

void cw_pack_follow(struct cw_gauge *gauge, const cw_pack_config *config,
                    const struct cw_sample *cell);
cw_soc_ends cw_pack_ends(const struct cw_gauge *gauge);
int32_t cw_pack_soc_at(const cw_pack_config *config, int32_t voltage_uV);
int32_t cw_pack_voltage_at(const cw_pack_config *config, int32_t soc);

#ifdef __cplusplus
}
#endif

#endif
