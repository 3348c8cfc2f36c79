/* docs/formats.md describes the dump. */
#include "cw_soc_recorder.h"

#include "cw_bytes.h"
#include "cw_soc_snapshot.h"

#include <string.h>

#define LONGEST_RECORD (1 + 5 * (CW_RECORDED_INPUTS + 1) + 3 * CW_RECORDER_RESULTS)

static uint8_t *open_half(const cw_recorder *recorder) {
    return recorder->buffer + (recorder->number & 1) * recorder->half_bytes;
}

static void put_word(uint8_t *bytes, uint32_t word) {
    for (int i = 0; i < 4; ++i) {
        bytes[i] = (uint8_t)(word >> 8 * i);
    }
}

/* Takes the bytes up to `end` into the half. */
static void commit(cw_recorder *recorder, const uint8_t *end) {
    uint8_t *half = open_half(recorder);
    for (; half + recorder->used != end; ++recorder->used) {
        recorder->checksum =
            (recorder->checksum ^ half[recorder->used]) * (uint32_t)CW_SOC_FNV_PRIME;
    }
    put_word(half + 4, recorder->used);
    put_word(half + 8, recorder->checksum);
}

static void turn(cw_recorder *recorder, const cw_gauge *gauge) {
    static const uint8_t signature[] = CW_SOC_DUMP_OPENING;
    recorder->number += recorder->used != 0;
    uint8_t *half = open_half(recorder);
    memcpy(half, signature, sizeof signature);
    put_word(half + 12, recorder->number);
    memcpy(half + 16, gauge->config->hash, CW_HASH_BYTES);
    put_word(half + 24, (uint32_t)CW_SNAPSHOT_BYTES | (uint32_t)CW_RECORDED_INPUTS << 16);
    put_word(half + 27, CW_RUNTIME_VERSION);
    put_word(half + 31, CW_STATE_LAYOUT);
    recorder->used = 12;
    recorder->checksum = (uint32_t)CW_SOC_FNV_START;
    commit(recorder, half + CW_SOC_DUMP_HEADER_BYTES);
    memset(recorder->inputs, 0, sizeof recorder->inputs);
    memset(recorder->results, 0, sizeof recorder->results);
    recorder->interval_ms = 0;
}

int cw_recorder_init(cw_recorder *recorder, void *buffer, size_t size) {
    memset(recorder, 0, sizeof *recorder);
    if (size < CW_RECORDER_MIN_BYTES) {
        return CW_ERROR_SPACE;
    }
    recorder->buffer = memset(buffer, 0, size);
    recorder->half_bytes = (uint32_t)(size / 2);
    return 0;
}

void cw_recorder_update(cw_recorder *recorder, cw_gauge *gauge, const cw_sample *sample) {
    if (!recorder->buffer) {
        cw_gauge_update(gauge, sample);
        return;
    }
    /* Samples cannot explain an init, a set or a restore, so each takes a new snapshot. */
    bool snapshot = !gauge->clock.started || gauge->changes != recorder->changes;
    if (!recorder->used || recorder->used + LONGEST_RECORD + (snapshot ? CW_SNAPSHOT_BYTES : 0) >
                               recorder->half_bytes) {
        turn(recorder, gauge);
        snapshot = true;
    }
    uint8_t *const head = open_half(recorder) + recorder->used, *next = head + 1;
    int kinds = 0;
    if (snapshot) {
        kinds = CW_SOC_SNAPSHOT;
        cw_snapshot_write(gauge, next);
        next += CW_SNAPSHOT_BYTES;
        recorder->changes = gauge->changes;
    }
    if (gauge->clock.slept) {
        kinds |= CW_SOC_SLEPT;
        next = cw_varint_put(next, gauge->clock.slept_s);
    }

    uint32_t inputs[CW_RECORDED_INPUTS];
    memcpy(inputs, sample, sizeof inputs);
    for (int i = 0; i < CW_RECORDED_INPUTS; ++i) {
        /* Time moves steadily, so the dump has the change of its change. */
        const uint32_t change = inputs[i] - recorder->inputs[i];
        next = cw_varint_put(next, (int32_t)(i == 0 ? change - recorder->interval_ms : change));
        recorder->interval_ms = i == 0 ? change : recorder->interval_ms;
        recorder->inputs[i] = inputs[i];
    }

    const uint8_t frames = gauge->soc.frames;
    cw_gauge_update(gauge, sample);
    const cw_estimate *estimate = &gauge->estimate;
    const int32_t results[] = {estimate->soc_centipercent, estimate->soc_bound_centipercent,
                               estimate->display_centipercent, estimate->soc_flags};
    for (int i = 0; i < CW_RECORDER_RESULTS; ++i) {
        if (results[i] != recorder->results[i]) {
            kinds |= 1 << i;
            next = cw_varint_put(next, results[i] - recorder->results[i]);
            recorder->results[i] = results[i];
        }
    }
    *head = (uint8_t)(kinds | (gauge->soc.frames != frames ? CW_SOC_FRAME_ENDED : 0));
    commit(recorder, next);
}
