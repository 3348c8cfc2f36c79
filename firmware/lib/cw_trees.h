/* Sums an ensemble of decision trees that the generator has packed into a table. */
#ifndef CW_TREES_H
#define CW_TREES_H

#include "cw_types.h"

#define CW_TREES_MISSING INT16_MIN

/* The trees follow each other. Each starts with its length in halfwords, and
 * lists its nodes depth first.
 *
 * A leaf is one halfword: its value, doubled, plus 1. A split is a link and a threshold. From the
 * lowest bit up, the link has a 0, whether a missing feature goes right, the feature, and the
 * length of the left branch, which comes next. A length of 0 means that it follows the threshold,
 * in a halfword of its own. A feature above the threshold goes right. */
typedef struct {
    const int16_t *code;
    uint16_t count;
    uint8_t feature_bits;
    int32_t bias, gain; /* The result is bias + sum * gain / 2^8. */
} cw_trees;

int32_t cw_trees_predict(const cw_trees *trees, const int16_t *features);

#endif
