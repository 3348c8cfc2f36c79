/* A trained gauge, as the runtime reads it. */
#ifndef CW_GAUGE_CONFIG_H
#define CW_GAUGE_CONFIG_H

#include "cw_field.h"
#include "cw_layout.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A value that is saved, and that cw_gauge_set() can change. */
typedef struct {
    int32_t low, high; /* For a 64-bit field, these bound its upper half. */
    cw_field field;    /* Within cw_gauge. */
    uint8_t tag;
} cw_saved;

/* A trained gauge. The generator defines one as a constant. */
typedef struct cw_config {
    cw_estimate initial;
    void (*update)(cw_gauge *gauge, const cw_sample *sample);
    void (*changed)(cw_gauge *gauge, int32_t tag); /* After a set, or with 0 after a restore. */
    cw_saved saved[CW_SAVED_COUNT];
    uint8_t hash[CW_HASH_BYTES];
    CW_ESTIMATOR_CONFIGS /* A pointer to each estimator's constants, under its name. */
} cw_config;

#ifdef __cplusplus
}
#endif

#endif
