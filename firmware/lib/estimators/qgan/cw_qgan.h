/* A learned model of the cell's voltage: SOC by inverting it, the sag under a load, and model
 * mismatch. It works on the first usable sample of each second.
 *
 * A sample is of one cell. In a pack, give its mean cell, and its lowest and highest as well. A
 * C-rate is a current over the rated capacity, in Q20, and SOC is in Q30. */
#ifndef CW_QGAN_H
#define CW_QGAN_H

#include "cw_qgan_config.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What the network is run on, but for SOC. */
typedef struct {
    int32_t mdegC, lags[CW_QGAN_LAGS];
} cw_qgan_load;

typedef struct {
    int64_t counted_uAh;
    int64_t knowledge; /* The information: the sum of the window's weights, or 0 before the first
                          frame. */
    int32_t seen[CW_QGAN_LAGS], means[2];
    int32_t missed[CW_QGAN_LAGS]; /* Each lag's part from before the start, in Q16. */
    int32_t waited_ms, since_ms, age_ms;
    cw_qgan_load now, refreshed;
    int32_t found[2][CW_QGAN_GAINS + 1]; /* For `refreshed`, at `knot` and the next. */
    int32_t soc;
    int32_t carried_uV;                      /* The polarisation. */
    int32_t doubt_uV;                        /* What the start still adds to the sigma. */
    int32_t misfit;                          /* The model mismatch, in Q16 sigmas. */
    int32_t model_uV, voltage_uV, lowest_uV; /* At the last frame. */
    int32_t measured_uV, modelled_uV;        /* The mean sizes of the voltage's steps. */
    int32_t limits_uA[2];
    int8_t knot;
    bool has_started, is_broken, was_loaded;
} cw_qgan;

void cw_qgan_update(struct cw_gauge *gauge, const cw_qgan_config *config,
                    const struct cw_sample *sample);

/* Takes up a value that was set, or with a tag of 0, all that were restored. */
void cw_qgan_changed(struct cw_gauge *gauge, const cw_qgan_config *config, int32_t tag);

#ifdef __cplusplus
}
#endif

#endif
