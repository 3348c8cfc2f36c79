#include "cw_self_test.h"

uint32_t cw_self_test_sum(const cw_wire *wire, cw_gauge *scratch, const int32_t *values, int rows,
                          int columns) {
    uint32_t sum = 0;
    cw_sample sample = {0};
    cw_gauge_init(scratch, wire->config);
    for (int row = 0; row < rows; ++row) {
        for (int i = 0; i < columns; ++i) {
            cw_field_set(&sample, wire->inputs[i], *values++);
        }
        cw_gauge_update(scratch, &sample);
        for (int i = 0; i < CW_OUTPUT_COUNT; ++i) {
            sum =
                sum * 65599 + (uint32_t)cw_field_get(cw_gauge_estimate(scratch), wire->outputs[i]);
        }
    }
    return sum;
}
