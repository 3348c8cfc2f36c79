/* The board's end of the serial bench, for `cellwright replay` and `cellwright monitor`.
 *
 * It runs a gauge of its own on the samples that it is sent, so yours is not disturbed. For a gauge
 * called my_cell:
 *
 *     static cw_bench bench;
 *     cw_bench_init(&bench, &my_cell_wire, my_read_byte, my_write_byte, NULL);
 *
 *     // In your main loop:
 *     cw_bench_poll(&bench);
 *
 *     // After each cw_gauge_update() of your own gauge, if you want to monitor it:
 *     cw_bench_report(&bench, &sample, cw_gauge_estimate(&gauge), 0);
 */
#ifndef CW_BENCH_H
#define CW_BENCH_H

#include "cw_frame.h"
#include "cw_stream.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The host leaves at most this many requests unanswered, so a receive buffer of
 * CW_BENCH_RECEIVE_BYTES never overflows. */
#define CW_BENCH_WINDOW 2
#define CW_BENCH_SAMPLES_BYTES 126 /* A frame of samples. A longer request is sent alone. */
#define CW_BENCH_RECEIVE_BYTES (CW_BENCH_WINDOW * (CW_BENCH_SAMPLES_BYTES + 2))
#define CW_BENCH_REPLY_BYTES 252

typedef int (*cw_read_byte)(void *context);

/* The members of these two are private. */
typedef struct {
    uint8_t bytes[CW_BENCH_REPLY_BYTES];
    uint8_t size;
} cw_reply;

typedef struct {
    cw_gauge gauge;
    cw_sample_reader samples;
    cw_estimate_writer estimates;
    cw_frame_reader request;
    cw_reply replies[CW_BENCH_WINDOW]; /* A repeated request is answered from here, not rerun. */
    const cw_wire *wire;
    cw_read_byte read;
    cw_write_byte write;
    uint32_t (*cycles)(void);
    uint64_t total_cycles;
    uint32_t most_cycles;
    void *context;
    uint16_t position; /* Bytes of the sample stream taken so far; it wraps. */
    uint8_t next_sequence;
    uint8_t reports, reports_wanted; /* The first counts those that were not sent too; it wraps. */
    bool in_session;
} cw_bench;

/* `read` gives a received byte, or a negative number if there is none. `write` sends one, and is
 * a void function of the context and a uint8_t. Either may block, and both are given `context`. */
void cw_bench_init(cw_bench *bench, const cw_wire *wire, cw_read_byte read, cw_write_byte write,
                   void *context);

/* Lets a replay report what an update costs. The count may wrap. */
static inline void cw_bench_count_cycles(cw_bench *bench, uint32_t (*cycles)(void)) {
    bench->cycles = cycles;
}

/* Runs and answers requests until `read` gives a negative number, and returns that. */
int cw_bench_poll(cw_bench *bench);

/* Sends a sample of your own gauge and its estimate, if `cellwright monitor` is watching. `flags`
 * are those of cw_report_flag. */
void cw_bench_report(cw_bench *bench, const cw_sample *sample, const cw_estimate *estimate,
                     int flags);

#ifdef __cplusplus
}
#endif

#endif
