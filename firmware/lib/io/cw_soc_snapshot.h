/* A gauge's whole state as CW_SNAPSHOT_BYTES bytes: each member in turn, with its lowest byte first
 * and no padding. The bytes do not depend on how a compiler lays out the structs. */
#ifndef CW_SOC_SNAPSHOT_H
#define CW_SOC_SNAPSHOT_H

#include "cw_gauge.h"
#include "cw_members.h"

void cw_snapshot_write(const cw_gauge *gauge, uint8_t *bytes);

/* The gauge must have been initialised. The bytes are trusted. */
void cw_snapshot_read(cw_gauge *gauge, const uint8_t *bytes);

#endif
