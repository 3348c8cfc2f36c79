#include "cw_soc_snapshot.h"

/* An integer within cw_gauge, or an array of them. */
typedef struct {
    uint16_t offset;
    uint16_t length; /* Elements. */
    uint8_t width;   /* Bytes in each. */
} member;

#define MEMBER(path, length, width) {offsetof(cw_gauge, path), length, width},
static const member members[] = {CW_SNAPSHOT_MEMBERS(MEMBER)};
#define MEMBER_COUNT (sizeof members / sizeof *members)

/* Signs do not matter here, as only the element's own bytes are kept. */
static cw_field element(const member *each, unsigned index) {
    static const uint8_t types[] = {
        [1] = CW_UINT8, [2] = CW_UINT16, [4] = CW_UINT32, [8] = CW_INT64};
    const cw_field field = {(uint16_t)(each->offset + index * each->width), types[each->width]};
    return field;
}

void cw_snapshot_write(const cw_gauge *gauge, uint8_t *bytes) {
    for (const member *each = members; each != members + MEMBER_COUNT; ++each) {
        for (unsigned index = 0; index < each->length; ++index) {
            uint64_t value = (uint64_t)cw_field_get(gauge, element(each, index));
            for (unsigned left = each->width; left > 0; --left, value >>= 8) {
                *bytes++ = (uint8_t)value;
            }
        }
    }
}

void cw_snapshot_read(cw_gauge *gauge, const uint8_t *bytes) {
    for (const member *each = members; each != members + MEMBER_COUNT; ++each) {
        for (unsigned index = 0; index < each->length; ++index, bytes += each->width) {
            uint64_t value = 0;
            for (unsigned left = each->width; left > 0; --left) {
                value = value << 8 | bytes[left - 1];
            }
            cw_field_set(gauge, element(each, index), (int64_t)value);
        }
    }
}
