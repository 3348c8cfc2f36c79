/* SOC from one sample's current, voltage and temperature, by a 3-5-5-1 network. */
#ifndef CW_FFBPN_H
#define CW_FFBPN_H

#include "cw_scaling.h"

#define CW_FFBPN_INPUTS 3

enum cw_soc_flag {
    CW_SOC_HELD = 1,        /* A reading was missing, so the estimate is the one from before. */
    CW_SOC_OUT_OF_RANGE = 2 /* A reading lay outside those seen in training. */
};

typedef struct {
    cw_input_scaling inputs[CW_FFBPN_INPUTS]; /* Current, voltage, temperature. */
    int32_t output_zero_point;
    int32_t output_gain; /* Centipercent for each count of the network's output, in Q16. */
    bool every_sample;   /* Otherwise the network runs only on samples that raise an event. */
    cw_network ffbpn;
} cw_ffbpn_config;

void cw_ffbpn_update(struct cw_gauge *gauge, const cw_ffbpn_config *config,
                     const struct cw_sample *sample);

#endif
