/* Reaches a struct's integer members through generated tables. */
#ifndef CW_FIELD_H
#define CW_FIELD_H

#include "cw_types.h"

typedef enum { CW_UINT8, CW_INT16, CW_UINT16, CW_INT32, CW_UINT32, CW_INT64 } cw_type;

typedef struct {
    uint16_t offset;
    uint8_t type; /* A cw_type. */
} cw_field;

int64_t cw_field_get(const void *base, cw_field field);

/* The value must fit the field's type. */
void cw_field_set(void *base, cw_field field, int64_t value);

#endif
