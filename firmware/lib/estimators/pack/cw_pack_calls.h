/* Changes a pack's settings at run time, so that one firmware serves several packs.
 *
 * A gauge starts with the settings that it was generated with, so this call is optional.
 * cw_values.h describes each member of cw_pack_settings. For a gauge called my_pack:
 *
 *     cw_gauge_init(&gauge, &my_pack);
 *     cw_pack_settings settings = my_pack.pack->settings;
 *     settings.parallel = 5;
 *     int error = cw_gauge_configure(&gauge, &settings);
 *     cw_gauge_restore(&gauge, record, sizeof record);
 */
#ifndef CW_PACK_CALLS_H
#define CW_PACK_CALLS_H

#include "cw_gauge.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Replaces the gauge's settings with a copy of these. Call it after cw_gauge_init() and before a
 * restore. Returns 0, or CW_ERROR_RANGE if they contradict each other or the cell. The gauge then
 * raises CW_PACK_BAD_SETTINGS, and gives no estimates until it has good settings. */
int cw_gauge_configure(cw_gauge *gauge, const cw_pack_settings *settings);

#ifdef __cplusplus
}
#endif

#endif
