/* An ESP32 kit's UART0, through the ESP-IDF driver that Arduino has too. */
#include "cw_board.h"

#include "driver/uart.h"
#include "esp_idf_version.h"
#include "esp_timer.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"
#if ESP_IDF_VERSION_MAJOR >= 5
#include "esp_cpu.h"
#else
#include "hal/cpu_hal.h"
#define esp_cpu_get_cycle_count cpu_hal_get_cycle_count
#endif

#define BUFFER_BYTES 1024
#define STACK_BYTES 8192
#define SECOND_US 1000000

void cw_board_init(void) {
    /* The boot loader has set the pins and 115,200 baud. */
    ESP_ERROR_CHECK(uart_driver_install(UART_NUM_0, BUFFER_BYTES, BUFFER_BYTES, 0, NULL, 0));
}

int cw_board_read(void) {
    uint8_t byte;
    do {
#ifdef CW_LIVE
        static int64_t due_us;
        if (esp_timer_get_time() >= due_us) {
            due_us = (esp_timer_get_time() / SECOND_US + 1) * SECOND_US;
            return CW_BOARD_TIMER;
        }
#endif
    } while (uart_read_bytes(UART_NUM_0, &byte, 1, pdMS_TO_TICKS(50)) != 1);
    return byte;
}

void cw_board_write(uint8_t byte) {
    static uint8_t frame[CW_BENCH_REPLY_BYTES + 2];
    static size_t size;
    frame[size++] = byte;
    if (byte == 0 || size == sizeof frame) {
        uart_write_bytes(UART_NUM_0, frame, size);
        size = 0;
    }
}

uint32_t cw_board_cycles(void) {
    return esp_cpu_get_cycle_count();
}

static void run(void *unused) {
    (void)unused;
    cw_app_run();
}

/* Each core has its own cycle count, so the task stays on one. Arduino's setup() calls this. */
#ifdef ARDUINO
void cw_board_start_task(void) {
#else
void app_main(void) {
#endif
    xTaskCreatePinnedToCore(run, "gauge", STACK_BYTES, NULL, 1, NULL, portNUM_PROCESSORS - 1);
}
