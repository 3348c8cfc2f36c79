#include "cw_self_test.h"

typedef struct {
    const cw_wire *wire;
    cw_gauge *gauge;
    const uint8_t *next, *end;
    uint32_t sum;
} test;

static int64_t take(test *run) {
    int64_t value = 0;
    (void)cw_varint_get(&run->next, run->end, &value);
    return value;
}

static void add(test *run, int64_t value) {
    run->sum = run->sum * (uint32_t)CW_SELF_TEST_MULTIPLIER + (uint32_t)value;
}

static void add_outputs(test *run) {
    for (int i = 0; i < CW_OUTPUT_COUNT; ++i) {
        add(run, cw_field_get(cw_gauge_estimate(run->gauge), run->wire->outputs[i]));
    }
}

static void feed(test *run, cw_sample *sample, int32_t count, int inputs) {
    const uint8_t *const changes = run->next;
    for (; count > 0; --count) {
        run->next = changes;
        for (int i = 0; i < inputs; ++i) {
            const cw_field field = run->wire->inputs[i];
            cw_field_set(sample, field, cw_field_get(sample, field) + take(run));
        }
        cw_gauge_update(run->gauge, sample);
        add_outputs(run);
    }
}

static void restart(test *run) {
    uint8_t record[CW_STATE_BYTES];
    const int length = cw_gauge_save(run->gauge, record, sizeof record);
    for (int i = 0; i < length; ++i) {
        add(run, record[i]);
    }
    cw_gauge_init(run->gauge, run->wire->config);
    add(run, cw_gauge_restore(run->gauge, record, sizeof record) != 0);
    add_outputs(run);
}

static void set(test *run) {
    const int32_t tag = (int32_t)take(run);
    add(run, cw_gauge_set(run->gauge, tag, take(run)) != 0);
    add_outputs(run);
}

uint32_t cw_self_test_sum(const cw_wire *wire, cw_gauge *scratch, const uint8_t *script,
                          size_t size, int inputs) {
    test run = {wire, scratch, script, script + size, 0};
    cw_sample sample = {0};
    cw_gauge_init(scratch, wire->config);
    while (run.next != run.end) {
        const int32_t step = (int32_t)take(&run);
        if (step == CW_SELF_TEST_RESTART) {
            restart(&run);
        } else if (step == CW_SELF_TEST_SLEEP) {
            cw_gauge_sleep(scratch, (uint32_t)take(&run));
        } else if (step == CW_SELF_TEST_SET) {
            set(&run);
        } else {
            feed(&run, &sample, step, inputs);
        }
    }
    return run.sum;
}
