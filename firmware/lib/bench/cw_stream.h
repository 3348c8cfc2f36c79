/* The two delta-coded streams of a replay: samples in, estimates out. Either may be cut anywhere.
 */
#ifndef CW_STREAM_H
#define CW_STREAM_H

#include "cw_bytes.h"
#include "cw_gauge.h"
#include "cw_protocol_config.h"

/* Where the streams' values are. The generator defines one as a constant. */
typedef struct {
    const cw_config *config;
    cw_field inputs[CW_INPUT_COUNT];   /* Within cw_sample; the first is the time. */
    cw_field outputs[CW_OUTPUT_COUNT]; /* Within cw_estimate. */
    const cw_field *events;            /* The CW_EVENT_COUNT outputs that hold the latest events. */
    /* States from a recorder's dump, that a replay can start from. They are
     * built in, so that no bytes on the line can become a state. */
    void (*load_snapshot)(cw_gauge *gauge, size_t number);
    uint16_t snapshot_count;
} cw_wire;

/* Start each of these with all zeros. */
typedef struct {
    cw_sample sample;
    cw_varint varint;
    uint32_t interval_ms;
    uint16_t next_input;
} cw_sample_reader;

typedef struct {
    cw_estimate previous;
    uint8_t
        bytes[CW_OUTPUT_COUNT * CW_VARINT_BYTES + CW_OUTPUT_COUNT / CW_PROTOCOL_GROUP_FIELDS + 1];
    uint16_t size, sent;
} cw_estimate_writer;

/* Returns true when `byte` completes reader->sample. */
bool cw_sample_feed(cw_sample_reader *reader, const cw_wire *wire, uint8_t byte);

/* Replaces writer->bytes with the code for what has changed since the estimate before. */
void cw_estimate_encode(cw_estimate_writer *writer, const cw_wire *wire,
                        const cw_estimate *estimate);

#endif
