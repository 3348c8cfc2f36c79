/* docs/formats.md describes the blocks. */
#include "cw_sampler_log.h"

#include "cw_bytes.h"

#include <string.h>

static const uint8_t signature[] = CW_SAMPLER_LOG_OPENING;

static void put(cw_event_log *log, int64_t value) {
    log->used = (uint16_t)(cw_varint_put(log->block + log->used, value) - log->block);
}

static void open_block(cw_event_log *log) {
    memcpy(log->block, signature, sizeof signature);
    log->used = CW_SAMPLER_HEADER_BYTES;
    put(log, log->written_ms);
    put(log, log->written_uAh);
    put(log, log->sampler->levels[CW_CHANNEL_VOLTAGE].hysteresis);
    for (int channel = 0; channel < CW_CHANNELS; ++channel) {
        put(log, log->sampler->levels[channel].step);
        put(log, log->values[channel]);
    }
}

static void close_block(cw_event_log *log) {
    log->block[4] = (uint8_t)(log->used - CW_SAMPLER_HEADER_BYTES);
    log->block[5] = (uint8_t)((log->used - CW_SAMPLER_HEADER_BYTES) >> 8);
    cw_crc_append(log->block, log->used);
    log->write(log->context, log->block, log->used + (size_t)CW_CRC_BYTES);
    log->used = 0;
}

/* `values` may be NULL, for no change. */
static void add_record(cw_event_log *log, int head, const int32_t *values) {
    if (log->used + CW_SAMPLER_LONGEST_RECORD + CW_CRC_BYTES > log->size) {
        close_block(log);
    }
    if (log->used == 0) {
        open_block(log);
    }
    for (int channel = 0; values && channel < CW_CHANNELS; ++channel) {
        head |= (values[channel] != log->values[channel]) << channel;
    }
    put(log, head);
    put(log, log->time_ms - log->written_ms);
    put(log, log->charge_uAh - log->written_uAh);
    log->written_ms = log->time_ms;
    log->written_uAh = log->charge_uAh;
    for (int channel = 0; channel < CW_CHANNELS; ++channel) {
        if (head >> channel & 1) {
            /* Most changes are whole steps, which are sent as a count of them. */
            const int32_t step = log->sampler->levels[channel].step;
            const int64_t change = (int64_t)values[channel] - log->values[channel];
            const bool whole = change == (int32_t)change && (int32_t)change % step == 0;
            put(log, whole ? 2 * (int64_t)((int32_t)change / step) : 2 * change + 1);
            log->values[channel] = values[channel];
        }
    }
}

static void catch_up(cw_event_log *log) {
    if (log->time_ms != log->written_ms) {
        add_record(log, 0, NULL);
    }
}

int cw_event_log_init(cw_event_log *log, const cw_gauge *gauge, void *block, uint16_t size,
                      cw_event_log_write write, void *context) {
    memset(log, 0, sizeof *log);
    log->sampler = gauge->config->sampler;
    log->write = write;
    log->context = context;
    log->block = block;
    log->size = size;
    for (int channel = 0; channel < CW_CHANNELS; ++channel) {
        log->values[channel] = CW_MISSING;
    }
    return size < CW_EVENT_LOG_MIN_BYTES ? CW_ERROR_SPACE : 0;
}

void cw_event_log_add(cw_event_log *log, const cw_gauge *gauge) {
    const cw_estimate *estimate = &gauge->estimate;
    const uint8_t *kinds = estimate->event_kind;
    const bool broken = estimate->clock_flags || !log->started;
    if (log->size < CW_EVENT_LOG_MIN_BYTES) {
        return;
    }
    if (!broken) {
        log->time_ms += gauge->clock.interval_ms;
    } else if (log->started) {
        catch_up(log);
        const int64_t away_ms = estimate->clock_flags == CW_CLOCK_GAP
                                    ? gauge->clock.interval_ms
                                    : INT64_C(1000) * cw_clock_away_s(gauge);
        log->time_ms += away_ms ? away_ms : CW_SAMPLER_UNKNOWN_BREAK_MS;
    }
    log->charge_uAh += !log->started ? 0 : estimate->charge_uAh - log->counted_uAh;
    log->counted_uAh = estimate->charge_uAh;
    log->started = true;
    if (broken || (kinds[0] | kinds[1] | kinds[2])) {
        int32_t values[CW_CHANNELS];
        for (int channel = 0; channel < CW_CHANNELS; ++channel) {
            values[channel] = cw_is_present(gauge->sampler.tracks[channel].previous)
                                  ? estimate->event_value[channel]
                                  : CW_MISSING;
        }
        add_record(log, broken ? CW_SAMPLER_BREAK : 0, values);
    }
}

void cw_event_log_flush(cw_event_log *log) {
    catch_up(log);
    if (log->used) {
        close_block(log);
    }
}
