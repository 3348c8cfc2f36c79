/* Live mode's clock, watchdog and flash on an ESP32 kit. */
#include "cw_board.h"

#ifdef CW_LIVE
#include "esp_partition.h"
#include "esp_task_wdt.h"
#include "esp_timer.h"

#define PAGE_BYTES 4096u

void cw_board_start_live(void) {
    ESP_ERROR_CHECK(esp_task_wdt_add(NULL));
}

void cw_board_feed_watchdog(void) {
    esp_task_wdt_reset();
}

uint32_t cw_board_time_ms(void) {
    return (uint32_t)(esp_timer_get_time() / 1000);
}

static int read_slot(void *partition, uint8_t page, uint32_t offset, void *bytes, size_t size) {
    return esp_partition_read(partition, PAGE_BYTES * page + offset, bytes, size);
}

static int write_slot(void *partition, uint8_t page, uint32_t offset, const void *bytes,
                      size_t size) {
    return esp_partition_write(partition, PAGE_BYTES * page + offset, bytes, size);
}

static int erase_page(void *partition, uint8_t page) {
    return esp_partition_erase_range(partition, PAGE_BYTES * page, PAGE_BYTES);
}

const cw_store_config *cw_board_flash(void) {
    static uint8_t buffer[CW_BOARD_SLOT_BYTES];
    static cw_store_config config = {
        .read = read_slot,
        .write = write_slot,
        .erase = erase_page,
        .buffer = buffer,
        .page_bytes = PAGE_BYTES,
        .slot_bytes = sizeof buffer,
        .write_bytes = 16,
        .erased_value = 0xFF,
    };
    config.context = (void *)esp_partition_find_first(ESP_PARTITION_TYPE_DATA,
                                                      ESP_PARTITION_SUBTYPE_ANY, "gauge");
    return config.context ? &config : NULL;
}
#endif
