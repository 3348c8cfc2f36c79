/* Reads capacity from a voltage window: a weighted sum of the charge between its levels, under a
 * steady current. */
#ifndef CW_CAPACITY_WINDOWS_H
#define CW_CAPACITY_WINDOWS_H

#include "cw_capacity_view.h"

/* The way through one window. No two can be open at once. */
typedef struct {
    int64_t last_uAh; /* The count at the level before. */
    cw_capacity_reading so_far;
    uint8_t window, level;
    bool open;
} cw_capacity_passage;

/* Returns true when a window ends. The passage then has its number and its reading. */
bool cw_capacity_pass(cw_capacity_passage *passage, const cw_capacity_ratings *cell,
                      const cw_capacity_window *windows, int count, const cw_capacity_view *view);

#endif
