/* Where a pack's usable charge ends: at its lowest cell's cut-off under the present load, and at
 * its highest cell's top. */
#include "cw_divide.h"
#include "cw_gauge.h"

#define PERIOD_MS 4000
#define LONGEST_MS 60000
#define QUICK_BITS 10
#define PEAK_BITS 19
#define COLDEST_MDEGC (-24576)
#define STEP_BITS 14
#define ROOM_MDEGC 25000
#define HEAVIEST (32 * CW_SOC_ONE)
#define KNEE 2000 /* Centipercent. Under it, the voltage shows what is left. */
#define MARGIN 60 /* Within it, the pack is empty. */
#define CAP_GAIN 5
#define MOST_RESERVE 6000
#define SOC_OF_40 11
#define LIGHT (CW_SOC_ONE / 16)

static const int32_t socs[CW_PACK_SOC_COUNT] = {-300, 0,    100,  200,  350,  500,  750,
                                                1000, 1500, 2000, 3000, 4000, 5000, 6000,
                                                7000, 8000, 9000, 9500, 9750, 9900, 10000};

/* On straight lines between the points, and level beyond them. */
CW_SMALL static int32_t along(const int32_t *xs, const int32_t *ys, int32_t x) {
    x = cw_clip(x, xs[0], xs[CW_PACK_SOC_COUNT - 1]);
    const int32_t *next = xs + 1;
    while (*next < x) {
        ++next;
    }
    ys += next - xs;
    /* A step is under 2^21 one way and 2^10 the other, so the product fits. */
    return ys[-1] + (ys[0] - ys[-1]) * (x - next[-1]) / (next[0] - next[-1]);
}

int32_t cw_pack_soc_at(const cw_pack_config *config, int32_t voltage_uV) {
    return along(config->rested_uV, socs, voltage_uV);
}

int32_t cw_pack_voltage_at(const cw_pack_config *config, int32_t soc) {
    return along(socs, config->rested_uV, soc);
}

#define times(a, b, bits) ((int32_t)((int64_t)(a) * (b) >> (bits)))

CW_SMALL static void end_period(cw_pack_bottom *bottom, const cw_pack_config *config,
                                int32_t cutoff_uV, int32_t mdegC) {
    const int32_t place = cw_clip((cw_is_present(mdegC) ? mdegC : ROOM_MDEGC) - COLDEST_MDEGC, 0,
                                  ((CW_PACK_DEGREES - 1) << STEP_BITS) - 1);
    const int32_t *drops_uV = &config->drops_uV[place >> STEP_BITS];
    bottom->drop_uV =
        drops_uV[0] + times(drops_uV[1] - drops_uV[0], place & ((1 << STEP_BITS) - 1), STEP_BITS);
    bottom->loaded =
        (int16_t)cw_pack_soc_at(config, cutoff_uV + times(bottom->peak, bottom->drop_uV, 24));
    bottom->level = (int16_t)cw_pack_soc_at(config, bottom->voltage_uV);

    /* The voltage shows what is left under the present load. Between peaks, the last one's is
     * counted down. */
    const int32_t sag_uV = times(bottom->load_then, bottom->drop_uV, 24);
    int32_t left = cw_min(cw_pack_soc_at(config, bottom->least_uV + sag_uV) -
                              cw_pack_soc_at(config, cutoff_uV + sag_uV),
                          KNEE) *
                   256;
    const int32_t moved = times(bottom->mean_load, bottom->waited_ms * 3, 26);
    if (bottom->load_then < bottom->peak - (bottom->peak >> 2) && bottom->left < KNEE << 8) {
        left = cw_min(left, bottom->left - moved);
    }
    bottom->left = cw_max(left, 0);
    bottom->waited_ms = 0;

    /* A heavy load alone can hold the voltage down, so the tally starts only without one. */
    if (cw_pack_is_ruled_out(bottom)) {
        return;
    }
    if (bottom->voltage_uV + (bottom->voltage_uV >> 6) + bottom->drop_uV >
        config->rested_uV[SOC_OF_40]) {
        bottom->trapped = 0;
    } else if (bottom->trapped || bottom->mean_load < LIGHT) {
        bottom->trapped += cw_abs(bottom->mean_load) >= LIGHT ? moved : 0;
        bottom->trapped += !bottom->trapped;
    }
}

CW_SMALL void cw_pack_follow(cw_gauge *gauge, const cw_pack_config *config, const cw_sample *cell) {
    cw_pack *pack = &gauge->pack;
    cw_pack_bottom *bottom = &pack->bottom;
    bottom->running = bottom->running && !gauge->estimate.clock_flags;
    if (cell->voltage_uV == CW_MISSING || cell->current_uA == CW_MISSING) {
        return;
    }
    pack->over_uV = cell->voltage_uV + pack->spread_uV - pack->settings.charge_uV;
    const int32_t rate = (int32_t)cw_clip_long(
        (int64_t)-cell->current_uA * config->charge_gain >> 20, -HEAVIEST, HEAVIEST);
    int32_t passed_ms = cw_min((int32_t)gauge->clock.interval_ms, LONGEST_MS);
    if (!bottom->running) {
        bottom->running = true;
        bottom->left = KNEE << 8;
        bottom->mean_load = rate;
        bottom->peak = bottom->waited_ms = 0;
        passed_ms = PERIOD_MS;
    }
    const int32_t quick = cw_min(passed_ms, 1 << QUICK_BITS);
    bottom->load += times(rate - bottom->load, quick, QUICK_BITS);
    bottom->voltage_uV += times(cell->voltage_uV - bottom->voltage_uV, quick, QUICK_BITS);
    bottom->mean_load += times(rate - bottom->mean_load, passed_ms, 16);
    bottom->peak = cw_max(bottom->peak - times(bottom->peak, passed_ms, PEAK_BITS), bottom->load);
    if (bottom->waited_ms == 0 || bottom->voltage_uV < bottom->least_uV) {
        bottom->least_uV = bottom->voltage_uV;
        bottom->load_then = bottom->load;
    }
    bottom->waited_ms += passed_ms;
    if (bottom->waited_ms >= PERIOD_MS) {
        end_period(bottom, config, pack->settings.cutoff_uV, cell->temperature_mdegC);
    }
}

CW_SMALL cw_soc_ends cw_pack_ends(const cw_gauge *gauge) {
    const cw_pack *pack = &gauge->pack;
    const int32_t left = pack->bottom.left >> 8, held = pack->settings.reserve_centipercent;
    /* The next peak may be heavier than the last: 1.3 points for each 1C that peaks stand out. */
    const int32_t margin =
        MARGIN + (cw_clip(pack->bottom.peak - pack->bottom.mean_load, 0, 2 * CW_SOC_ONE) >> 17);
    const int32_t reserve = cw_clip(pack->bottom.loaded + margin + held, 0, MOST_RESERVE);
    const cw_soc_ends ends = {
        .reserve = reserve,
        .cap = left < KNEE ? CAP_GAIN * cw_max(left - margin, 0) : 10000,
        .empty_under = left <= margin ? CW_SOC_ALWAYS : (held ? reserve : -CW_SOC_ALWAYS),
        .over_full = pack->over_uV + (pack->settings.charge_uV >> 7),
        .over_rested = pack->over_uV + (pack->settings.charge_uV * 3 >> 8),
        .tail_rate = pack->tail_rate,
        /* The further the lowest cell is from full at the end of a charge, the less its voltage
           says. */
        .full_soc = 1678 * pack->bottom.level,
        .full_sigma = 1678 * ((10000 - pack->bottom.level) >> 2),
    };
    return ends;
}
