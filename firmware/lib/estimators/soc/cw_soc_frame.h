/* The SOC gauge's work at the end of a frame. Private to cw_soc.c and cw_soc_frame.c. */
#ifndef CW_SOC_FRAME_H
#define CW_SOC_FRAME_H

#include "cw_soc_links.h"

#define ONE CW_SOC_ONE
#define POINT (ONE / 100)
#define Q20 (INT64_C(1) << 20)
#define FULL_CENTIPERCENT 10000
#define SHARE_PER_CENTIPERCENT 1678
#define LOWEST_SOC (-10 * POINT)
#define HIGHEST_SOC (102 * POINT)

static inline int32_t centipercent(int32_t share) {
    return (int32_t)(((int64_t)share * FULL_CENTIPERCENT + ONE / 2) >> 24);
}

static inline int32_t share_of(const cw_soc_belief *belief) {
    return (int32_t)(belief->soc >> 20);
}

static inline void keep_in_range(cw_soc_belief *belief) {
    /* The upper word alone shows that most values are inside. */
    const int32_t upper = (int32_t)(belief->soc >> 32);
    if (upper <= LOWEST_SOC >> 12 || upper >= HIGHEST_SOC >> 12) {
        belief->soc = cw_clip_long(belief->soc, LOWEST_SOC * Q20, HIGHEST_SOC * Q20);
    }
}

/* Moves the display on, and writes the outputs that change with every sample. SOC must be known. */
void cw_soc_publish(cw_gauge *gauge, const cw_soc_cell *cell, int32_t passed_ms);

/* Runs the network, corrects the belief, adds to the estimate's flags, and publishes. */
void cw_soc_end_frame(cw_gauge *gauge, const cw_soc_config *config, int32_t temperature,
                      int32_t passed_ms);

#endif
