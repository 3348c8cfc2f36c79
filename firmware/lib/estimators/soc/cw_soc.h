/* The SOC gauge: it counts every sample, and at each frame a learned observer corrects the count.
 */
#ifndef CW_SOC_H
#define CW_SOC_H

#include "cw_soc_kalman.h"
#include "cw_soc_observer.h"

typedef struct {
    cw_soc_belief belief;
    cw_soc_observer observer;
    uint32_t counted_uAh;      /* The counter's lower word, as of the sample before. */
    int32_t elapsed_ms, doubt; /* Since the last frame. */
    int32_t dispute;           /* How far the observer has lately been from the belief. */
    int32_t fast_rate;
    int32_t display,
        display_rate; /* Q16 centipercent, and the most that it moves in a millisecond. */
    int16_t target, settled_bound, empty_soc; /* Centipercent. */
    uint16_t dwell_ms;
    uint8_t frames; /* So far; it wraps. */
    bool known;
    bool poisoned; /* The counter's next trapezoid starts at an impossible current. */
    bool touched;  /* The voltage has met the cut-off in this frame. */
} cw_soc;

void cw_soc_update(struct cw_gauge *gauge, const cw_soc_config *config,
                   const struct cw_sample *sample);

/* The bound is known just when SOC is, and the display only then. The filter holds the offset
 * within limits. */
bool cw_soc_accepts(const struct cw_gauge *gauge, const cw_soc_config *config, int32_t tag,
                    int32_t value);

/* Takes up a value that was set, or with a tag of 0, all that were restored. */
void cw_soc_changed(struct cw_gauge *gauge, const cw_soc_config *config, int32_t tag);

#endif
