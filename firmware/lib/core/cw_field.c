#include "cw_field.h"

int64_t cw_field_get(const void *base, cw_field field) {
    const void *member = (const uint8_t *)base + field.offset;
    switch (field.type) {
    case CW_UINT8:
        return *(const uint8_t *)member;
    case CW_INT16:
        return *(const int16_t *)member;
    case CW_UINT16:
        return *(const uint16_t *)member;
    case CW_INT32:
        return *(const int32_t *)member;
    case CW_UINT32:
        return *(const uint32_t *)member;
    default:
        return *(const int64_t *)member;
    }
}

void cw_field_set(void *base, cw_field field, int64_t value) {
    void *member = (uint8_t *)base + field.offset;
    switch (field.type) {
    case CW_UINT8:
        *(uint8_t *)member = (uint8_t)value;
        break;
    case CW_INT16:
    case CW_UINT16:
        *(uint16_t *)member = (uint16_t)value;
        break;
    case CW_INT32:
    case CW_UINT32:
        *(uint32_t *)member = (uint32_t)value;
        break;
    default:
        *(int64_t *)member = value;
    }
}
