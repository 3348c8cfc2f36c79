/* Live mode's analog pins under ESP-IDF 5.2 or later, with the factory's calibration. */
#include "cw_board.h"

#if defined(CW_LIVE) && !defined(ARDUINO)
#include "esp_adc/adc_cali_scheme.h"
#include "esp_adc/adc_oneshot.h"

static adc_oneshot_unit_handle_t unit;
static adc_cali_handle_t calibration;
static adc_channel_t channels[CW_BOARD_PINS];

static void start_adc(void) {
    const int pins[] = {BOARD_VOLTAGE_PIN, BOARD_CURRENT_PIN, BOARD_TEMPERATURE_PIN};
    const adc_oneshot_unit_init_cfg_t first = {.unit_id = ADC_UNIT_1};
    const adc_oneshot_chan_cfg_t widest = {.atten = ADC_ATTEN_DB_12, .bitwidth = ADC_BITWIDTH_12};
    ESP_ERROR_CHECK(adc_oneshot_new_unit(&first, &unit));
    for (int i = 0; i < CW_BOARD_PINS; ++i) {
        adc_unit_t found;
        ESP_ERROR_CHECK(adc_oneshot_io_to_channel(pins[i], &found, &channels[i]));
        ESP_ERROR_CHECK(adc_oneshot_config_channel(unit, channels[i], &widest));
    }
#if ADC_CALI_SCHEME_CURVE_FITTING_SUPPORTED
    const adc_cali_curve_fitting_config_t curve = {
        .unit_id = ADC_UNIT_1, .atten = widest.atten, .bitwidth = widest.bitwidth};
    ESP_ERROR_CHECK(adc_cali_create_scheme_curve_fitting(&curve, &calibration));
#else
    const adc_cali_line_fitting_config_t line = {
        .unit_id = ADC_UNIT_1, .atten = widest.atten, .bitwidth = widest.bitwidth};
    ESP_ERROR_CHECK(adc_cali_create_scheme_line_fitting(&line, &calibration));
#endif
}

void cw_board_read_pins(int32_t pins_uV[CW_BOARD_PINS], int32_t window_uV) {
    (void)window_uV;
    if (!unit) {
        start_adc();
    }
    for (int i = 0; i < CW_BOARD_PINS; ++i) {
        int counts, mV;
        const bool good = adc_oneshot_read(unit, channels[i], &counts) == ESP_OK && counts > 0 &&
                          counts < 4095 &&
                          adc_cali_raw_to_voltage(calibration, counts, &mV) == ESP_OK;
        pins_uV[i] = good ? 1000 * mV : CW_MISSING;
    }
}
#endif
