#include "cw_divide.h"
#include "cw_gauge.h"

/* A trapezoid is (uA + uA) * ms. Shifting out the divisor's factor of 256 first keeps any sample
 * of up to 549 coulombs within a 32-bit division. */
#define FRACTIONS_PER_UAH ((uint32_t)CW_COUNTER_FRACTIONS_PER_UAH)
#define FACTOR_BITS 8

static void add(cw_gauge *gauge, int64_t fractions) {
    const int64_t total = fractions + gauge->counter.fraction; /* Within 2^59 either way. */
    /* For a negative total, floor(total / n) is -1 - floor((-1 - total) / n). */
    const uint64_t distance = (uint64_t)(total < 0 ? -1 - total : total);
    const int64_t count =
        (int64_t)cw_divide(distance >> FACTOR_BITS, FRACTIONS_PER_UAH >> FACTOR_BITS);
    const int64_t whole_uAh = total < 0 ? -1 - count : count;
    gauge->estimate.charge_uAh += whole_uAh;
    gauge->counter.fraction = (uint32_t)total - (uint32_t)whole_uAh * FRACTIONS_PER_UAH;
}

void cw_counter_update(cw_gauge *gauge, const cw_counter_config *config, const cw_sample *sample) {
    cw_counter *counter = &gauge->counter;
    counter->since_anchor_ms += gauge->clock.interval_ms;
    if (gauge->estimate.clock_flags || counter->since_anchor_ms > config->longest_gap_ms) {
        counter->anchored = false;
    }
#ifdef CW_HAS_PACK
    if (gauge->pack.fractions) {
        add(gauge, gauge->pack.fractions);
    }
    counter->anchored = counter->anchored && !gauge->pack.counted;
#endif
    if (!cw_is_present(sample->current_uA)) {
        return;
    }
    if (counter->anchored) {
        const int32_t interval_ms = (int32_t)counter->since_anchor_ms;
        add(gauge,
            (int64_t)counter->anchor_uA * interval_ms + (int64_t)sample->current_uA * interval_ms);
    }
    counter->anchored = true;
    counter->anchor_uA = sample->current_uA;
    counter->since_anchor_ms = 0;
}
