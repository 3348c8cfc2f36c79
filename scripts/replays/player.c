/* Makes the calls that a file of steps lists, on the generated gauge my_cell.
 *
 *   player self-test                  fails if the gauge's self-test does
 *   player print STEPS ROWS RECORDS   writes each call's result and outputs, and each saved record
 *   player learn STEPS SUMS           writes a checksum of the same for each call
 *   player check STEPS SUMS           prints "CASE CALL" wherever a case first departs from those
 *
 * STEPS and ROWS are made of 64-bit numbers. A step is a call, a count, and that many values. */
#define _DEFAULT_SOURCE

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "my_cell.h"

/* steps.py has the same numbers. */
enum call { INIT, UPDATE, SLEEP, SET, SAVE, REBOOT, RESTORE, CONFIGURE };
enum exit_status { SAME, DIFFERENT, MISUSED };

#define LONGEST_RECORD 1024
#define FNV_START UINT64_C(14695981039346656037)
#define FNV_PRIME UINT64_C(1099511628211)

/* A case that takes this much processor time has hung. The longest needs a fraction of it. */
#define HUNG_AFTER_S 2

static cw_gauge gauge;
static FILE *rows, *records, *learned;
static const uint64_t *expected;
static volatile long case_number = -1, call_number;
static bool case_differs, any_differs;

static const void *map(const char *path, size_t *size) {
    struct stat status;
    const int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &status) != 0) {
        exit(MISUSED);
    }
    *size = (size_t)status.st_size;
    return mmap(NULL, *size, PROT_READ, MAP_PRIVATE, file, 0);
}

static FILE *create(const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file) {
        exit(MISUSED);
    }
    return file;
}

static void report_difference(void) {
    dprintf(STDOUT_FILENO, "%ld %ld\n", case_number, call_number);
    case_differs = any_differs = true;
}

static void report_crash(int signal_number) {
    (void)signal_number;
    report_difference();
    _exit(DIFFERENT);
}

static void watch_for_crashes(void) {
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGVTALRM};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; ++i) {
        signal(signals[i], report_crash);
    }
}

static void restart_watchdog(void) {
    const struct itimerval limit = {.it_value = {.tv_sec = HUNG_AFTER_S}};
    setitimer(ITIMER_VIRTUAL, &limit, NULL);
}

static uint64_t add_to_sum(uint64_t sum, const void *bytes, size_t size) {
    for (size_t done = 0; done < size; done += sizeof sum) {
        uint64_t word = 0;
        if (size - done >= sizeof word) {
            memcpy(&word, (const uint8_t *)bytes + done, sizeof word);
        } else {
            memcpy(&word, (const uint8_t *)bytes + done, size - done);
        }
        sum = (sum ^ word) * FNV_PRIME;
        sum ^= sum >> 32;
    }
    return sum;
}

/* Takes note of all that the application can see after a call. */
static void observe(int result, const uint8_t *record, size_t record_size) {
    const cw_estimate *estimate = cw_gauge_estimate(&gauge);
    if (rows) {
        int64_t row[1 + CW_OUTPUT_COUNT] = {result};
        for (int i = 0; i < CW_OUTPUT_COUNT; ++i) {
            row[1 + i] = cw_field_get(estimate, my_cell_wire.outputs[i]);
        }
        fwrite(row, sizeof row, 1, rows);
        if (record) {
            fwrite(record, 1, record_size, records);
        }
    } else {
        uint64_t sum = add_to_sum(FNV_START, &result, sizeof result);
        sum = add_to_sum(add_to_sum(sum, estimate, sizeof *estimate), record, record_size);
        if (learned) {
            fwrite(&sum, sizeof sum, 1, learned);
        } else if (sum != *expected++) {
            report_difference();
        }
    }
    call_number = call_number + 1;
}

static void update(const int64_t *values) {
    cw_sample sample = {0};
    for (int i = 0; i < CW_INPUT_COUNT; ++i) {
        cw_field_set(&sample, my_cell_wire.inputs[i], values[i]);
    }
    cw_gauge_update(&gauge, &sample);
    observe(0, NULL, 0);
}

static void save(bool reboots) {
    uint8_t record[CW_STATE_BYTES];
    const size_t size = (size_t)cw_gauge_save(&gauge, record, sizeof record);
    int result = 0;
    if (reboots) {
        cw_gauge_init(&gauge, &my_cell);
        result = cw_gauge_restore(&gauge, record, size);
    }
    observe(result, record, size);
}

static int restore(const int64_t *values, int64_t count) {
    uint8_t record[LONGEST_RECORD];
    for (int64_t i = 0; i < count; ++i) {
        record[i] = (uint8_t)values[i];
    }
    return cw_gauge_restore(&gauge, record, (size_t)count);
}

static int configure(const int64_t *values) {
#ifdef CW_HAS_PACK
    cw_pack_settings settings = my_cell.pack->settings;
    int32_t *const members[] = {
        &settings.series,
        &settings.parallel,
        &settings.charge_uV,
        &settings.cutoff_uV,
        &settings.tail_uA,
        &settings.reserve_centipercent,
        &settings.added_uOhm,
        &settings.drain_uA,
        &settings.voltage_gain_ppm,
        &settings.voltage_offset_uV,
        &settings.current_gain_ppm,
        &settings.current_offset_uA,
        &settings.temperature_offset_mdegC,
    };
    for (size_t i = 0; i < sizeof members / sizeof *members; ++i) {
        *members[i] = (int32_t)values[i];
    }
    return cw_gauge_configure(&gauge, &settings);
#else
    (void)values;
    exit(MISUSED);
#endif
}

static void make_call(int64_t call, const int64_t *values, int64_t count) {
    switch (call) {
    case UPDATE:
        update(values);
        break;
    case SLEEP:
        cw_gauge_sleep(&gauge, (uint32_t)values[0]);
        observe(0, NULL, 0);
        break;
    case SET:
        observe(cw_gauge_set(&gauge, (int32_t)values[0], values[1]), NULL, 0);
        break;
    case SAVE:
    case REBOOT:
        save(call == REBOOT);
        break;
    case RESTORE:
        observe(restore(values, count), NULL, 0);
        break;
    case CONFIGURE:
        observe(configure(values), NULL, 0);
        break;
    default:
        exit(MISUSED);
    }
}

static void start_case(void) {
    case_number = case_number + 1;
    call_number = 0;
    case_differs = false;
    if (expected) {
        restart_watchdog();
    }
    cw_gauge_init(&gauge, &my_cell);
}

static void play(const int64_t *step, const int64_t *end) {
    for (; step < end; step += 2 + step[1]) {
        const int64_t call = step[0], count = step[1];
        const int64_t calls = call == UPDATE ? count / CW_INPUT_COUNT : call != INIT;
        if (call == INIT) {
            start_case();
        }
        for (int64_t done = 0; done < calls; ++done) {
            if (case_differs) {
                ++expected; /* The rest of a case that differs tells nothing more. */
            } else {
                make_call(call, step + 2 + done * CW_INPUT_COUNT, count);
            }
        }
    }
}

int main(int count, char **arguments) {
    size_t size;
    if (count == 2 && !strcmp(arguments[1], "self-test")) {
        restart_watchdog();
        return my_cell_self_test(&gauge) ? SAME : DIFFERENT;
    }
    if (count == 5 && !strcmp(arguments[1], "print")) {
        rows = create(arguments[3]);
        records = create(arguments[4]);
    } else if (count == 4 && !strcmp(arguments[1], "learn")) {
        learned = create(arguments[3]);
    } else if (count == 4 && !strcmp(arguments[1], "check")) {
        expected = map(arguments[3], &size);
        watch_for_crashes();
    } else {
        return MISUSED;
    }
    const int64_t *steps = map(arguments[2], &size);
    play(steps, steps + size / sizeof *steps);
    return any_differs ? DIFFERENT : SAME;
}
