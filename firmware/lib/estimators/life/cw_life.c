#include "cw_divide.h"
#include "cw_gauge.h"

static int16_t between(int32_t low, int32_t high, int64_t part) {
    return (int16_t)(low + (((high - low) * part + (INT32_C(1) << (CW_LIFE_PART_BITS - 1))) >>
                            CW_LIFE_PART_BITS));
}

static cw_life_knot look_up(const cw_life_config *config, int32_t capacity_uAh) {
    const int32_t above_uAh = cw_max(capacity_uAh - config->end_uAh, 0);
    const int32_t step_uAh = config->step_uAh;
    const int32_t k = cw_min(above_uAh / step_uAh, config->knot_count - 2);
    const int32_t part = cw_ratio(cw_min(above_uAh - k * step_uAh, step_uAh), step_uAh);
    const cw_life_knot *low = &config->knots[k], *high = low + 1;
    const cw_life_knot knot = {
        between(low->left, high->left, part),
        between(low->per_cycle, high->per_cycle, part),
        between(low->youngest, high->youngest, part),
    };
    return knot;
}

/* Capacity that comes back after a rest soon goes again, so the floor follows it down at once and
 * up slowly. */
static void take_reading(cw_life *life, const cw_life_config *config, const cw_estimate *estimate) {
    const int32_t capacity_uAh = estimate->capacity_uAh;
    if (!life->floor_uAh) {
        life->floor_uAh = capacity_uAh;
        life->unseen_cycles = cw_max(look_up(config, capacity_uAh).youngest -
                                         estimate->decicycles / CW_LIFE_DECICYCLES_PER_CYCLE,
                                     0);
    }
    life->floor_uAh = cw_min(capacity_uAh, life->floor_uAh + ((capacity_uAh - life->floor_uAh) >>
                                                              CW_LIFE_RECOVERY_BITS));
    life->read_at = estimate->decicycles;
}

/* The RUL and its interval, from the training cells' usual RUL and the one at this cell's pace. */
CW_APART static void publish(cw_gauge *gauge, const cw_life_config *config, bool has_reading) {
    cw_life *life = &gauge->life;
    cw_estimate *estimate = &gauge->estimate;
    life->shown_at = estimate->decicycles;
    if (config->knot_count < 2 || (!has_reading && !life->floor_uAh)) {
        estimate->cycles_left = estimate->cycles_left_low = estimate->cycles_left_high = -1;
        return;
    }
    if (has_reading) {
        take_reading(life, config, estimate);
    }
    const cw_life_knot knot = look_up(config, life->floor_uAh);
    const int32_t usual = knot.left, half = 1 << (CW_LIFE_GAIN_BITS - 1);
    const int32_t age =
        cw_min(life->unseen_cycles + life->read_at / CW_LIFE_DECICYCLES_PER_CYCLE, CW_LIFE_LONGEST);
    const int32_t paced = cw_min(
        (knot.per_cycle * (age + CW_LIFE_HEAD_START) + half) >> CW_LIFE_GAIN_BITS, CW_LIFE_LONGEST);
    const int32_t since =
        cw_max(estimate->decicycles - life->read_at, 0) / CW_LIFE_DECICYCLES_PER_CYCLE;
    const int32_t rul =
        usual + (((paced - usual) * config->pace_weight + half) >> CW_LIFE_GAIN_BITS);
    const int32_t low =
        ((cw_min(usual, paced) * config->low_gain) >> CW_LIFE_GAIN_BITS) - CW_LIFE_SLACK;
    const int32_t high =
        ((cw_max(usual, paced) * config->high_gain) >> CW_LIFE_GAIN_BITS) + CW_LIFE_SLACK;
    estimate->cycles_left = (int16_t)cw_clip(rul - since, 0, CW_LIFE_LONGEST);
    estimate->cycles_left_low = (int16_t)cw_clip(low - since, 0, CW_LIFE_LONGEST);
    estimate->cycles_left_high = (int16_t)cw_clip(high - since, 0, CW_LIFE_LONGEST);
}

void cw_life_update(cw_gauge *gauge, const cw_life_config *config, const cw_sample *sample) {
    const bool has_reading =
        gauge->estimate.capacity_flags & (CW_CAPACITY_FROM_WINDOW | CW_CAPACITY_FROM_COUNT);
    (void)sample;
    if (has_reading || gauge->life.shown_at != gauge->estimate.decicycles) {
        publish(gauge, config, has_reading);
    }
}

bool cw_life_accepts(const cw_gauge *gauge, const cw_life_config *config, int32_t tag,
                     int32_t value) {
    (void)value;
    if (tag == CW_TAG_UNSEEN_CYCLES || tag == CW_TAG_READ_AT_DECICYCLES) {
        return gauge->life.floor_uAh != 0;
    }
    return tag != CW_TAG_FLOOR_UAH || config->knot_count >= 2;
}

void cw_life_changed(cw_gauge *gauge, const cw_life_config *config, int32_t tag) {
    const bool capacity_was_set = tag == CW_TAG_CAPACITY_UAH;
    if (capacity_was_set) {
        gauge->life.floor_uAh = 0;
    }
    publish(gauge, config, capacity_was_set && gauge->estimate.capacity_uAh > 0);
}
