/* SOC from one sample's current, voltage and temperature, by a 3-5-5-1 network. */
#ifndef CW_FFBPN_H
#define CW_FFBPN_H

#include "cw_ffbpn_config.h"

void cw_ffbpn_update(struct cw_gauge *gauge, const cw_ffbpn_config *config,
                     const struct cw_sample *sample);

#endif
