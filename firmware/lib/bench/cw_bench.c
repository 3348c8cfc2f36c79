#include "cw_bench.h"

#include <string.h>

#define HEADER_BYTES 2 /* The message, and its sequence number. */
#define REQUEST_ROOM (CW_FRAME_BYTES - HEADER_BYTES - CW_CRC_BYTES)
#define SAMPLES_ROOM (CW_BENCH_SAMPLES_BYTES - HEADER_BYTES - CW_CRC_BYTES)
#define REPLY_ROOM (CW_BENCH_REPLY_BYTES - HEADER_BYTES - CW_CRC_BYTES)

typedef char state_fits_a_request[CW_STATE_BYTES <= REQUEST_ROOM ? 1 : -1];
typedef char events_fit_a_reply[CW_EVENT_COUNT * CW_VARINT_BYTES <= REPLY_ROOM ? 1 : -1];
typedef char report_fits_a_reply[CW_REPORT_BYTES < REPLY_ROOM ? 1 : -1];

static void restart_streams(cw_bench *bench) {
    memset(&bench->samples, 0, sizeof bench->samples);
    memset(&bench->estimates, 0, sizeof bench->estimates);
    bench->position = 0;
}

static int greet(cw_bench *bench, uint8_t *reply) {
    restart_streams(bench);
    reply[0] = CW_PROTOCOL_VERSION;
    reply[1] = CW_BENCH_WINDOW;
    reply[2] = SAMPLES_ROOM;
    memcpy(reply + 3, bench->wire->config->hash, CW_HASH_BYTES);
    return 3 + CW_HASH_BYTES;
}

static void update(cw_bench *bench) {
    const uint32_t before = bench->cycles ? bench->cycles() : 0;
    cw_gauge_update(&bench->gauge, &bench->samples.sample);
    const uint32_t cycles = bench->cycles ? bench->cycles() - before : 0;
    bench->total_cycles += cycles;
    bench->most_cycles = cycles > bench->most_cycles ? cycles : bench->most_cycles;
}

static int report_cycles(cw_bench *bench, uint8_t *reply) {
    const uint8_t *end =
        cw_varint_put(cw_varint_put(reply, (int64_t)bench->total_cycles), bench->most_cycles);
    bench->total_cycles = bench->most_cycles = 0;
    return (int)(end - reply);
}

/* Takes input until the reply is full. Input that does not continue the stream was sent before the
 * host knew of such a stop, and is left for it to send again. */
static int run_samples(cw_bench *bench, const uint8_t *request, size_t size, uint8_t *reply) {
    if (size < 2 || size > SAMPLES_ROOM) {
        return CW_PROTOCOL_MALFORMED;
    }
    const size_t offered = (request[0] | request[1] << 8) == bench->position ? size - 2 : 0;
    cw_estimate_writer *output = &bench->estimates;
    size_t taken = 0;
    int length = 1;
    while (length < REPLY_ROOM) {
        if (output->sent < output->size) {
            reply[length++] = output->bytes[output->sent++];
        } else if (taken == offered) {
            break;
        } else if (cw_sample_feed(&bench->samples, bench->wire, request[2 + taken++])) {
            update(bench);
            cw_estimate_encode(output, bench->wire, cw_gauge_estimate(&bench->gauge));
        }
    }
    bench->position = (uint16_t)(bench->position + taken);
    reply[0] = (uint8_t)(taken | (output->sent < output->size ? CW_PROTOCOL_MORE_OUTPUT : 0u));
    return length;
}

static int report_events(const cw_bench *bench, uint8_t *reply) {
    const cw_estimate *estimate = cw_gauge_estimate(&bench->gauge);
    uint8_t *next = reply;
    for (int i = 0; i < CW_EVENT_COUNT; ++i) {
        next = cw_varint_put(next, cw_field_get(estimate, bench->wire->events[i]));
    }
    return (int)(next - reply);
}

static int load_snapshot(cw_bench *bench, const uint8_t *request, const uint8_t *end) {
    int64_t number;
    if (!cw_varint_get(&request, end, &number) || number < 0 ||
        number >= bench->wire->snapshot_count) {
        return CW_PROTOCOL_MALFORMED;
    }
    bench->wire->load_snapshot(&bench->gauge, (size_t)number);
    return 0;
}

/* Returns the length of the reply's payload, or an error. */
static int run(cw_bench *bench, int message, const uint8_t *request, size_t size, uint8_t *reply) {
    const uint8_t *const end = request + size;
    int64_t first, second;
    switch (message) {
    case CW_MESSAGE_HELLO:
        return greet(bench, reply);
    case CW_MESSAGE_RESET:
        cw_gauge_init(&bench->gauge, bench->wire->config);
        restart_streams(bench);
        return size ? load_snapshot(bench, request, end) : 0;
    case CW_MESSAGE_SAMPLES:
        return run_samples(bench, request, size, reply);
    case CW_MESSAGE_SLEEP:
        if (!cw_varint_get(&request, end, &first) || first < 0 || first > UINT32_MAX) {
            return CW_PROTOCOL_MALFORMED;
        }
        cw_gauge_sleep(&bench->gauge, (uint32_t)first);
        return 0;
    case CW_MESSAGE_SET:
        if (!cw_varint_get(&request, end, &first) || !cw_varint_get(&request, end, &second) ||
            first < 0 || first > INT32_MAX) {
            return CW_PROTOCOL_MALFORMED;
        }
        return cw_gauge_set(&bench->gauge, (int32_t)first, second);
    case CW_MESSAGE_SAVE:
        return cw_gauge_save(&bench->gauge, reply, REPLY_ROOM);
    case CW_MESSAGE_RESTORE:
        return cw_gauge_restore(&bench->gauge, request, size);
    case CW_MESSAGE_EVENTS:
        return report_events(bench, reply);
    case CW_MESSAGE_CYCLES:
        return report_cycles(bench, reply);
    case CW_MESSAGE_WATCH:
        bench->reports_wanted = UINT8_MAX;
        return 0;
    default:
        return CW_PROTOCOL_MALFORMED;
    }
}

static void seal(cw_reply *reply, uint8_t message, uint8_t sequence, int result) {
    reply->bytes[0] = result < 0 ? CW_PROTOCOL_REFUSAL : message | CW_PROTOCOL_REPLY;
    reply->bytes[1] = sequence;
    if (result < 0) {
        reply->bytes[HEADER_BYTES] = (uint8_t)-result;
    }
    const size_t size = HEADER_BYTES + (result < 0 ? 1 : (size_t)result);
    cw_crc_append(reply->bytes, size);
    reply->size = (uint8_t)(size + CW_CRC_BYTES);
}

void cw_bench_init(cw_bench *bench, const cw_wire *wire, cw_read_byte read, cw_write_byte write,
                   void *context) {
    memset(bench, 0, sizeof *bench);
    bench->wire = wire;
    bench->read = read;
    bench->write = write;
    bench->context = context;
    cw_gauge_init(&bench->gauge, wire->config);
}

static void receive(cw_bench *bench, uint8_t byte) {
    const size_t size = cw_frame_feed(&bench->request, byte);
    const uint8_t *request = bench->request.bytes;
    /* A reply can come back on a line that echoes. Answering it would never end. */
    if (size < HEADER_BYTES || request[0] & CW_PROTOCOL_REPLY) {
        return;
    }
    const uint8_t message = request[0], sequence = request[1];
    cw_reply *reply = &bench->replies[sequence % CW_BENCH_WINDOW];
    if (message == CW_MESSAGE_HELLO) {
        memset(bench->replies, 0, sizeof bench->replies);
        bench->in_session = true;
        bench->reports_wanted = 0;
        bench->next_sequence = sequence;
    }

    if (!bench->in_session) {
        seal(reply, message, sequence, CW_PROTOCOL_NO_SESSION);
    } else if (sequence == bench->next_sequence) {
        bench->next_sequence++;
        const int result = run(bench, message, request + HEADER_BYTES, size - HEADER_BYTES,
                               reply->bytes + HEADER_BYTES);
        seal(reply, message, sequence, result);
    } else if (reply->size == 0 || reply->bytes[1] != sequence) {
        return; /* One before it was lost. The host will send both again. */
    }
    cw_frame_send(reply->bytes, reply->size, bench->write, bench->context);
}

int cw_bench_poll(cw_bench *bench) {
    int byte;
    while ((byte = bench->read(bench->context)) >= 0) {
        receive(bench, (uint8_t)byte);
    }
    return byte;
}

CW_APART void cw_bench_report(cw_bench *bench, const cw_sample *sample, const cw_estimate *estimate,
                              int flags) {
    bench->reports++;
    if (bench->reports_wanted == 0) {
        return;
    }
    bench->reports_wanted--;
    uint8_t bytes[CW_BENCH_REPLY_BYTES] = {CW_PROTOCOL_REPORT, bench->reports, (uint8_t)flags},
            *next = bytes + 3;
    for (int i = 0; i < CW_REPORTED_INPUTS; ++i) {
        next = cw_varint_put(next, cw_field_get(sample, bench->wire->inputs[i]));
    }
    for (int i = 0; i < CW_REPORTED_OUTPUTS; ++i) {
        next = cw_varint_put(next, cw_field_get(estimate, bench->wire->outputs[i]));
    }
    cw_crc_append(bytes, (size_t)(next - bytes));
    cw_frame_send(bytes, (size_t)(next - bytes) + CW_CRC_BYTES, bench->write, bench->context);
}
