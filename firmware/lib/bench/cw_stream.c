#include "cw_stream.h"

#define MORE_GROUPS 0x80

bool cw_sample_feed(cw_sample_reader *reader, const cw_wire *wire, uint8_t byte) {
    int64_t value;
    if (!cw_varint_feed(&reader->varint, byte, &value)) {
        return false;
    }
    uint32_t change = (uint32_t)value;
    if (reader->next_input == 0) {
        /* Time moves steadily, so the stream has the change of its change. */
        change = reader->interval_ms += change;
    }
    const cw_field field = wire->inputs[reader->next_input];
    cw_field_set(&reader->sample, field, (uint32_t)cw_field_get(&reader->sample, field) + change);
    reader->next_input = (uint16_t)((reader->next_input + 1) % CW_INPUT_COUNT);
    return reader->next_input == 0;
}

/* Each group of seven outputs has a byte with a bit for each that changed, then those changes.
 * The byte's top bit says that another group follows; quiet groups at the end are left out. */
void cw_estimate_encode(cw_estimate_writer *writer, const cw_wire *wire,
                        const cw_estimate *estimate) {
    uint8_t *mask = writer->bytes, *next = mask + 1;
    size_t group = 0;
    *mask = 0;
    for (size_t i = 0; i < CW_OUTPUT_COUNT; ++i) {
        const uint64_t change = (uint64_t)cw_field_get(estimate, wire->outputs[i]) -
                                (uint64_t)cw_field_get(&writer->previous, wire->outputs[i]);
        if (change == 0) {
            continue;
        }
        for (; group < i / CW_PROTOCOL_GROUP_FIELDS; ++group) {
            *mask |= MORE_GROUPS;
            mask = next++;
            *mask = 0;
        }
        *mask = (uint8_t)(*mask | 1u << i % CW_PROTOCOL_GROUP_FIELDS);
        next = cw_varint_put(next, (int64_t)change);
    }
    writer->previous = *estimate;
    writer->size = (uint16_t)(next - writer->bytes);
    writer->sent = 0;
}
