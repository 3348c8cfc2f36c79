/* A user's program, written from the manual of release e76914c and from nothing else. It builds
 * with any gauge that is generated as my_cell. Each section names the page that it follows. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cw_store.h"
#include "my_cell.h"
#ifdef CW_HAS_SAMPLER
#include "cw_sampler_log.h"
#endif
#ifdef CW_HAS_SOC
#include "cw_soc_recorder.h"
#endif

#define CHECK(promise)                                                                             \
    do {                                                                                           \
        if (!(promise)) {                                                                          \
            fprintf(stderr, "line %d: %s\n", __LINE__, #promise);                                  \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

/* 1.8 A for 10 s is 5,000 microamp-hours. */
#define PERIOD_MS 10000
#define CELL_UA (-1800000)
#define UAH_A_SAMPLE 5000
#define CELL_UV 3700000

static cw_gauge gauge;
static uint32_t tick;

static const cw_estimate *estimate(void) {
    return cw_gauge_estimate(&gauge);
}

static bool is_within(int64_t value, int64_t low, int64_t high) {
    return value >= low && value <= high;
}

/* One cell's readings, as the gauge's own battery would give them. */
static cw_sample next_sample(int32_t cell_uV, int32_t cell_uA) {
    int32_t series = 1, parallel = 1;
#ifdef CW_HAS_PACK
    series = my_cell.pack->settings.series;
    parallel = my_cell.pack->settings.parallel;
#endif
#ifdef CW_HAS_FLEET
    series = 96;
#endif
    cw_sample sample = {.time_ms = tick += PERIOD_MS, .current_uA = parallel * cell_uA};
#ifdef CW_TAKES_VOLTAGE_UV
    sample.voltage_uV = series * cell_uV;
    sample.temperature_mdegC = 25000;
#else
    (void)series;
    (void)cell_uV;
#endif
    return sample;
}

static void feed(int count, int32_t cell_uV, int32_t cell_uA) {
    for (int i = 0; i < count; ++i) {
        const cw_sample sample = next_sample(cell_uV, cell_uA);
        cw_gauge_update(&gauge, &sample);
    }
}

static void start(void) {
    cw_gauge_init(&gauge, &my_cell);
#ifdef CW_HAS_PACK
    cw_pack_settings settings = my_cell.pack->settings;
    settings.voltage_gain_ppm = settings.current_gain_ppm = 0;
    settings.voltage_offset_uV = settings.current_offset_uA = settings.temperature_offset_mdegC = 0;
    settings.added_uOhm = settings.drain_uA = settings.reserve_centipercent = 0;
    CHECK(cw_gauge_configure(&gauge, &settings) == 0);
#endif
}

/* firmware.md */
static void count_charge(void) {
    CHECK(my_cell_self_test(&gauge));
    start();
    tick = UINT32_MAX - 3 * PERIOD_MS; /* The tick may wrap. */
    feed(1, CELL_UV, CELL_UA);
    CHECK(estimate()->clock_flags == 1 && estimate()->charge_uAh == 0);
    feed(10, CELL_UV, CELL_UA);
    CHECK(estimate()->clock_flags == 0);
    CHECK(is_within(estimate()->charge_uAh + 10 * UAH_A_SAMPLE, -1, 1));

    cw_sample sample = next_sample(CELL_UV, CELL_UA);
    sample.current_uA = CW_MISSING;
    cw_gauge_update(&gauge, &sample);
    feed(1, CELL_UV, CELL_UA);
    const int64_t bridged_uAh = estimate()->charge_uAh;
    CHECK(is_within(bridged_uAh + 12 * UAH_A_SAMPLE, -1, 1));

    tick += 10 * 86400000;
    feed(1, CELL_UV, CELL_UA);
    CHECK(estimate()->clock_flags == 2);
    tick -= 2 * PERIOD_MS;
    feed(1, CELL_UV, CELL_UA);
    CHECK(estimate()->clock_flags == 4);
    cw_gauge_sleep(&gauge, CW_SLEEP_UNKNOWN);
    feed(1, CELL_UV, CELL_UA);
    CHECK(estimate()->clock_flags == 8 && estimate()->charge_uAh == bridged_uAh);
}

/* firmware.md and formats.md */
static void save_and_restore(void) {
    uint8_t saved[CW_STATE_BYTES] = {0};
    start();
    CHECK(cw_gauge_restore(&gauge, saved, sizeof saved) == CW_ERROR_CORRUPT);
    CHECK(cw_gauge_set(&gauge, CW_TAG_CHARGE_UAH, 123456) == 0);
    CHECK(cw_gauge_set(&gauge, CW_TAG_CHARGE_FRACTION, 7200000) == CW_ERROR_RANGE);
    CHECK(cw_gauge_set(&gauge, 250, 0) == CW_ERROR_TAG);
    CHECK(cw_gauge_save(&gauge, saved, 3) == CW_ERROR_SPACE);
    CHECK(cw_gauge_save(&gauge, saved, sizeof saved) > 7);

    start();
    CHECK(cw_gauge_restore(&gauge, saved, sizeof saved) == 0 && estimate()->charge_uAh == 123456);
    start();
    CHECK(cw_gauge_restore_after(&gauge, saved, sizeof saved, 3600) == 0);
    feed(1, CELL_UV, 0);
    CHECK(estimate()->clock_flags == 8 && estimate()->charge_uAh == 123456);
}

/* formats.md */
static void name_the_tags(void) {
    CHECK(CW_TAG_CHARGE_UAH == 1 && CW_TAG_CHARGE_FRACTION == 2);
#ifdef CW_HAS_SOC
    CHECK(CW_TAG_SOC_CENTIPERCENT == 3 && CW_TAG_SOC_BOUND_CENTIPERCENT == 4);
    CHECK(CW_TAG_DISPLAY_CENTIPERCENT == 5);
    CHECK(CW_TAG_CURRENT_OFFSET_UA == 6 && CW_TAG_OFFSET_VARIANCE == 7);
#endif
#ifdef CW_HAS_CAPACITY
    CHECK(CW_TAG_CAPACITY_UAH == 8 && CW_TAG_CAPACITY_SIGMA == 9 && CW_TAG_RESISTANCE_UOHM == 10);
    CHECK(CW_TAG_DECICYCLES == 11 && CW_TAG_DRAWN_UAH == 12 && CW_TAG_WINDOWS_ID == 13);
    CHECK(CW_TAG_WINDOW_BIAS_0 == 14 && CW_TAG_WINDOW_BIAS_1 == 15 && CW_TAG_WINDOW_BIAS_2 == 16);
#endif
#ifdef CW_HAS_LIFE
    CHECK(CW_TAG_FLOOR_UAH == 17 && CW_TAG_UNSEEN_CYCLES == 18 && CW_TAG_READ_AT_DECICYCLES == 19);
#endif
#ifdef CW_HAS_PACK
    CHECK(CW_TAG_TOP_CENTIPERCENT == 20 && CW_TAG_HOURS_SINCE_FULL == 21);
    CHECK(CW_TAG_MONITOR_COUNT_UAH == 22);
#endif
#ifdef CW_HAS_CELLS
    CHECK(CW_TAG_WEAK_CELL == 23 && CW_TAG_SUSPECT_CELL == 24 && CW_TAG_SUSPECT_S == 25);
    CHECK(CW_TAG_CELLS_PACE_S == 31);
#endif
#ifdef CW_HAS_FLEET
    CHECK(CW_TAG_BELOW_FULL_UAH == 26 && CW_TAG_SINCE_CHARGING_S == 27);
    CHECK(CW_TAG_CHARGED_TO_UV == 28 && CW_TAG_CHARGED_AT_M == 29 && CW_TAG_RESTED_Q8_UV == 30);
#endif
#ifdef CW_HAS_SPREAD
    CHECK(CW_TAG_INTO_HOUR_S == 32 && CW_TAG_HOUR_COVER_S == 33 && CW_TAG_HOUR_MEDIAN_100UV == 34);
    CHECK(CW_TAG_HOURLY_SPREAD_100UV == 35 && CW_TAG_SPREAD_LEVEL == 36);
    CHECK(CW_TAG_OBSERVED_HOURS == 37 && CW_TAG_FRESH_HOURS == 38);
    CHECK(CW_TAG_WARM_UP_HOURS == 39 && CW_TAG_STANDING_HOURS == 40);
#endif
}

/* storage.md */
static uint8_t pages[2][2048];

static int my_read(void *context, uint8_t page, uint32_t offset, void *bytes, size_t size) {
    memcpy(bytes, &pages[page][offset], size);
    return context != NULL;
}

static int my_write(void *context, uint8_t page, uint32_t offset, const void *bytes, size_t size) {
    memcpy(&pages[page][offset], bytes, size);
    return context != NULL;
}

static int my_erase(void *context, uint8_t page) {
    memset(pages[page], 0xFF, sizeof pages[page]);
    return context != NULL;
}

static void use_flash(void) {
    static uint64_t buffer[256 / 8];
    static const cw_store_config flash = {
        .read = my_read,
        .write = my_write,
        .erase = my_erase,
        .context = NULL,
        .buffer = buffer,
        .slot_bytes = sizeof buffer,
        .page_bytes = 2048,
        .write_bytes = 8,
        .erased_value = 0xFF,
    };
    static cw_store store;
    memset(pages, 0xFF, sizeof pages);
    start();
    CHECK(CW_STORE_MIN_SLOT_BYTES <= sizeof buffer && cw_store_init(&store, &flash) == 0);
    CHECK(cw_store_restore(&store, &gauge) == CW_ERROR_EMPTY);
    int saves = 0;
    for (int i = 0; i < 100; ++i) {
        feed(1, CELL_UV, CELL_UA);
        saves += cw_store_save_if_due(&store, &gauge, tick);
    }
    CHECK(saves == 1 && cw_store_save(&store, &gauge) == 0);
    const int64_t charge_uAh = estimate()->charge_uAh;
    start();
    CHECK(cw_store_init(&store, &flash) == 0 && cw_store_restore(&store, &gauge) == 0);
    CHECK(estimate()->charge_uAh == charge_uAh);

    cw_store_config each[] = {flash, flash, flash, flash, flash, flash};
    each[0].read = NULL;
    CHECK(cw_store_init(&store, &each[0]) == CW_ERROR_NULL);
    each[1].write_bytes = 0;
    CHECK(cw_store_init(&store, &each[1]) == CW_ERROR_WRITE_BYTES);
    each[2].slot_bytes = 8;
    CHECK(cw_store_init(&store, &each[2]) == CW_ERROR_SLOT_BYTES);
    each[3].page_bytes = 8;
    CHECK(cw_store_init(&store, &each[3]) == CW_ERROR_PAGE_BYTES);
    each[4].erased_value = 0x55;
    CHECK(cw_store_init(&store, &each[4]) == CW_ERROR_ERASED_VALUE);
    each[5].context = &store; /* With a context, this driver fails. */
    each[5].trust_blank_slots = true;
    CHECK(cw_store_init(&store, &each[5]) == 0 && cw_store_save(&store, &gauge) == CW_ERROR_FLASH);
    CHECK(CW_ERROR_VERSION < 0);
}

/* bench.md and can.md */
static int my_read_byte(void *context) {
    ++*(int *)context;
    return -1;
}

static void my_write_byte(void *context, uint8_t byte) {
    (void)byte;
    *(int *)context += 1000;
}

static void talk(void) {
    static cw_bench bench;
    int traffic = 0;
    start();
    const cw_sample sample = next_sample(CELL_UV, CELL_UA);
    cw_gauge_update(&gauge, &sample);
    cw_bench_init(&bench, &my_cell_wire, my_read_byte, my_write_byte, &traffic);
    cw_bench_poll(&bench);
    cw_bench_report(&bench, &sample, cw_gauge_estimate(&gauge), 0);
    CHECK(traffic == 1 && CW_BENCH_RECEIVE_BYTES <= 256); /* Nobody watches, so nothing is sent. */

    cw_can_frame frame;
    int i = 0;
    for (; cw_can_pack(&my_cell_wire, cw_gauge_estimate(&gauge), i, &frame); ++i) {
        CHECK(frame.id == 0x600 + i && is_within(frame.size, 1, sizeof frame.bytes));
    }
    CHECK(i > 0);
}

#ifdef CW_HAS_SAMPLER
/* firmware.md and event-log.md */
static void my_write_block(void *context, const uint8_t *bytes, size_t size) {
    CHECK(size > 10 && !memcmp(bytes, "\xCE\x11\xE7", 3));
    ++*(int *)context;
}

static void raise_events(void) {
    static uint8_t block[512];
    static cw_event_log events;
    int blocks = 0;
    start();
    cw_event_log_init(&events, &gauge, block, sizeof block, my_write_block, &blocks);
    feed(1, CELL_UV, CELL_UA);
    cw_event_log_add(&events, &gauge);
    CHECK(estimate()->event_count == 3 && estimate()->event_kind[0] == 1);
    CHECK(estimate()->event_time_ms[0] == tick);
    feed(1, CELL_UV - 400000, CELL_UA);
    cw_event_log_add(&events, &gauge);
    CHECK(estimate()->event_kind[0] == 3 && estimate()->event_value[0] < CELL_UV);
    cw_event_log_flush(&events);
    CHECK(blocks == 1);
}
#endif

#ifdef CW_HAS_SOC
/* soc.md */
static void follow_soc(void) {
    CHECK(CW_SOC_BAD_READING == 1 && CW_SOC_OUT_OF_RANGE == 2 && CW_SOC_STUCK == 4);
    CHECK(CW_SOC_TIME_BREAK == 8 && CW_SOC_FULL == 16 && CW_SOC_EMPTY == 32);
    CHECK(CW_SOC_REST == 64 && CW_SOC_CORRECTED == 128 && CW_SOC_UNVALIDATED == 256);
    start();
    CHECK(estimate()->soc_centipercent == -1 && estimate()->soc_bound_centipercent == -1);
    feed(60, 3720000, 0); /* The OCV of the simulated cell at 50 %. */
    CHECK(is_within(estimate()->soc_centipercent, 4000, 6000));
    CHECK(is_within(estimate()->soc_bound_centipercent, 1, 5000));
    CHECK(is_within(estimate()->display_centipercent, 3000, 7000));
    CHECK(estimate()->charge_left_uAh > 700000 && estimate()->soc_flags & CW_SOC_REST);
    CHECK(is_within(estimate()->current_offset_uA, -50000, 50000));
    for (int i = 0; i < 20; ++i) {
        feed(1, 3630000 - 2000 * i, CELL_UA);
    }
    CHECK(estimate()->time_to_empty_s > 0 && estimate()->time_to_full_s == -1);
    CHECK(cw_gauge_set(&gauge, CW_TAG_SOC_CENTIPERCENT, 8000) == 0);
    CHECK(estimate()->soc_centipercent == 8000);
    CHECK(cw_gauge_set(&gauge, CW_TAG_SOC_CENTIPERCENT, -1) == 0);
    CHECK(estimate()->soc_centipercent == -1);
}

/* recorder.md and can.md */
static void record_and_tell_an_inverter(void) {
    static uint8_t ring[8192];
    static cw_recorder recorder;
    start();
    cw_recorder_init(&recorder, ring, sizeof ring);
    const cw_sample sample = next_sample(CELL_UV, CELL_UA);
    cw_recorder_update(&recorder, &gauge, &sample);
    CHECK(!memcmp(ring, "\xCE\x11\xD0", 3) && estimate()->soc_centipercent > 0);

    const cw_inverter_status status = {
        .charge_mV = 56800,
        .charge_mA = 100000,
        .discharge_mV = 44800,
        .discharge_mA = 100000,
        .maker = "ACME",
    };
    cw_can_frame frames[CW_INVERTER_FRAMES];
    const int count = cw_inverter_pack(&status, &sample, cw_gauge_estimate(&gauge), frames);
    CHECK(count == 6 && frames[0].id == 0x351 &&
          frames[0].bytes[0] + 256 * frames[0].bytes[1] == 568);
    CHECK(frames[5].id == 0x35E && !memcmp(frames[5].bytes, "ACME", 4));
}
#endif

#ifdef CW_HAS_CAPACITY
/* capacity.md */
static void follow_capacity(void) {
    CHECK(CW_CAPACITY_UNFAMILIAR == 1 && CW_CAPACITY_FROM_WINDOW == 2);
    CHECK(CW_CAPACITY_FROM_COUNT == 4);
    start();
    CHECK(estimate()->capacity_uAh == -1 && estimate()->cycles_left == -1);
    CHECK(cw_gauge_set(&gauge, CW_TAG_CAPACITY_UAH, 1900000) == 0);
    CHECK(estimate()->capacity_uAh == 1900000 && estimate()->capacity_bound_uAh > 0);
    CHECK(is_within(estimate()->health_centipercent, 9499, 9501));
    CHECK(estimate()->cycles_left > 0);
    CHECK(is_within(estimate()->cycles_left, estimate()->cycles_left_low,
                    estimate()->cycles_left_high));
    feed(2, 3900000, 0);
    feed(50, 3900000 - 90000, CELL_UA); /* A step of 90 mV at 1.8 A is 50 milliohms. */
    CHECK(is_within(estimate()->resistance_uOhm, 49000, 51000));
    CHECK(estimate()->decicycles == 1 && estimate()->capacity_flags == 0);
    CHECK(cw_gauge_set(&gauge, CW_TAG_CAPACITY_UAH, -1) == 0 && estimate()->capacity_uAh == -1);
}
#endif

#ifdef CW_HAS_PACK
/* packs.md */
static void describe_a_pack(void) {
    CHECK(CW_PACK_MISMATCH == 1 && CW_PACK_BAD_SETTINGS == 2);
    CHECK(CW_PACK_FULL_CHARGE_NEEDED == 4 && CW_PACK_COUNT_RESET == 8);
    cw_gauge_init(&gauge, &my_cell);
    cw_pack_settings settings = my_cell.pack->settings;
    settings.parallel = 5;
    settings.tail_uA = 800000;
    CHECK(cw_gauge_configure(&gauge, &settings) == 0);
    cw_sample sample = next_sample(CELL_UV, 0);
    sample.lowest_cell_uV = CELL_UV - 10000;
    sample.highest_cell_uV = CELL_UV + 10000;
    sample.count_uAh = 1000;
    sample.flags = CW_SAMPLE_COUNTED;
    cw_gauge_update(&gauge, &sample);
    CHECK(estimate()->pack_capacity_uAh == 5 * 2000000 && estimate()->usable_mWh > 0);
    sample.time_ms += PERIOD_MS;
    sample.flags = CW_SAMPLE_COUNTED | CW_SAMPLE_COUNT_RESET | CW_SAMPLE_BALANCING;
    cw_gauge_update(&gauge, &sample);
    CHECK(estimate()->pack_flags & CW_PACK_COUNT_RESET);
    feed(1, CELL_UV / 2, 0);
    CHECK(estimate()->pack_flags & CW_PACK_MISMATCH);

    settings.cutoff_uV = settings.charge_uV;
    CHECK(cw_gauge_configure(&gauge, &settings) != 0);
    feed(1, CELL_UV, 0);
    CHECK(estimate()->pack_flags & CW_PACK_BAD_SETTINGS && estimate()->soc_centipercent == -1);
}
#endif

#ifdef CW_HAS_SPREAD
/* spread.md */
static void find_the_weak_cell(void) {
    start();
    CHECK(estimate()->spread_100uV == -1 && estimate()->hours_left == -1);
    for (int i = 0; i < 7 * 360; ++i) {
        cw_sample sample = next_sample(CELL_UV, 0);
        sample.cell_count = CW_CELLS;
        for (int k = 0; k < CW_CELLS; ++k) {
            sample.cell_100uV[k] = k == 2 ? 35500 : 37000;
        }
        cw_gauge_update(&gauge, &sample);
    }
    CHECK(estimate()->spread_100uV == 1500 && estimate()->hourly_spread_100uV == 1500);
    CHECK(estimate()->spread_warning == 2 && estimate()->hours_left == 0);
    CHECK(estimate()->warm_up_hours == 0 && estimate()->bad_sensor == 0);
    CHECK(estimate()->forecast_100uV[23] > 0);
    CHECK(estimate()->forecast_low_100uV[0] <= estimate()->forecast_high_100uV[0]);
    CHECK(estimate()->weak_cell == 3 && is_within(estimate()->weak_offset_100uV, -1510, -1490));
    CHECK(estimate()->weak_cause <= 1 && estimate()->weak_resistance_uOhm == 0);

    cw_sample sample = next_sample(CELL_UV, 0);
    sample.lowest_cell_uV = CELL_UV - 10000;
    sample.highest_cell_uV = CELL_UV + 10000;
    cw_gauge_update(&gauge, &sample);
    CHECK(estimate()->spread_100uV == 200);
    sample = next_sample(CELL_UV, 0);
    sample.spread_uV = 30000;
    cw_gauge_update(&gauge, &sample);
    CHECK(estimate()->spread_100uV == 300);
}
#endif

#ifdef CW_HAS_FLEET
/* fleet.md */
static void follow_a_vehicle(void) {
    start();
    cw_sample sample = next_sample(3300000, CELL_UA);
    sample.lowest_cell_uV = sample.highest_cell_uV = 0;
    sample.speed_m_per_h = sample.odometer_m = CW_MISSING;
    cw_gauge_update(&gauge, &sample);
    CHECK(is_within(estimate()->soc_centipercent, 0, 10000) && estimate()->soc_flags & 4);
    feed(1, 0, CELL_UA);
    CHECK(estimate()->soc_flags & 1);
}
#endif

#ifdef CW_HAS_QGAN
/* voltage-model.md */
static void limit_the_current(void) {
    start();
    CHECK(estimate()->charge_limit_uA == 0 && estimate()->discharge_limit_uA == 0);
    feed(1, 3720000, 0);
    CHECK(estimate()->soc_flags & 4);
    feed(60, 3720000, 0);
    CHECK(is_within(estimate()->soc_centipercent, 4000, 6000));
    CHECK(is_within(estimate()->model_uV, 3700000, 3740000));
    CHECK(cw_qgan_ahead_uV(&gauge, CELL_UA) < estimate()->ahead_uV - 30000);
    CHECK(estimate()->charge_limit_uA > 0 && estimate()->discharge_limit_uA > 0);
    CHECK(cw_gauge_set(&gauge, CW_TAG_SOC_CENTIPERCENT, 8000) == 0);
    CHECK(estimate()->soc_centipercent == 8000);
    feed(1, 0, 0);
    CHECK(estimate()->soc_flags & 1 && estimate()->discharge_limit_uA == 0);
}
#endif

#ifdef CW_HAS_FFBPN
/* firmware.md */
static void hold_soc(void) {
    start();
    feed(1, CELL_UV, CELL_UA);
    const int soc = estimate()->soc_centipercent;
    feed(1, CW_MISSING, CELL_UA);
    CHECK(is_within(soc, 0, 10000) && estimate()->soc_centipercent == soc);
    CHECK(estimate()->soc_flags & 1);
    feed(1, 2 * CELL_UV, CELL_UA);
    CHECK(estimate()->soc_flags == 2);
}
#endif

#ifdef CW_HAS_CROSSINGS
/* capacity.md: a discharge that takes minutes is unlike those of training. */
static void pass_the_levels(void) {
    int flags = 0;
    start();
    feed(3, 4200000, 0);
    for (int32_t cell_uV = 4100000; cell_uV > 2600000; cell_uV -= 100000) {
        feed(1, cell_uV, CELL_UA);
        flags |= estimate()->crossing_flags;
    }
    CHECK(flags == 2 && estimate()->capacity_uAh == -1 && estimate()->predicted_uAh[2] == -1);
}
#endif

int main(void) {
    count_charge();
    save_and_restore();
    name_the_tags();
    use_flash();
    talk();
#ifdef CW_HAS_SAMPLER
    raise_events();
#endif
#ifdef CW_HAS_SOC
    follow_soc();
    record_and_tell_an_inverter();
#endif
#ifdef CW_HAS_CAPACITY
    follow_capacity();
#endif
#ifdef CW_HAS_PACK
    describe_a_pack();
#endif
#ifdef CW_HAS_SPREAD
    find_the_weak_cell();
#endif
#ifdef CW_HAS_FLEET
    follow_a_vehicle();
#endif
#ifdef CW_HAS_QGAN
    limit_the_current();
#endif
#ifdef CW_HAS_FFBPN
    hold_soc();
#endif
#ifdef CW_HAS_CROSSINGS
    pass_the_levels();
#endif
    puts("The manual holds.");
    return 0;
}
