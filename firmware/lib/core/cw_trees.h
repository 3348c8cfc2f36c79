/* Sums an ensemble of decision trees that the generator has packed into a table. */
#ifndef CW_TREES_H
#define CW_TREES_H

#include "cw_trees_config.h"

/* The trees follow each other. Each starts with its length in halfwords, and
 * lists its nodes depth first.
 *
 * A leaf is one halfword: its value, doubled, plus 1. A split is a link and a threshold. From the
 * lowest bit up, the link has a 0, whether a missing feature goes right, the feature, and the
 * length of the left branch, which comes next. A length of 0 means that it follows the threshold,
 * in a halfword of its own. A feature above the threshold goes right. */
static inline int32_t cw_trees_predict(const cw_trees *trees, const int16_t *features) {
    const uint32_t mask = (UINT32_C(1) << trees->feature_bits) - 1;
    const int16_t *tree = trees->code;
    int32_t sum = 0;
    for (uint32_t left = trees->count; left > 0; --left, tree += (uint16_t)*tree) {
        const int16_t *node = tree + 1;
        while (!(*node & 1)) {
            const uint32_t link = (uint16_t)node[0];
            const int32_t feature = features[link >> 2 & mask], threshold = node[1];
            uint32_t length = link >> 2 >> trees->feature_bits;
            node += 2;
            if (length == 0) {
                length = (uint16_t)*node++;
            }
            if (feature > threshold || (feature == CW_TREES_MISSING_FEATURE && link & 2)) {
                node += length;
            }
        }
        sum += *node >> 1;
    }
    const int64_t scaled = (int64_t)sum * trees->gain + (1 << (CW_TREES_GAIN_BITS - 1));
    return (int32_t)(trees->bias + (scaled >> CW_TREES_GAIN_BITS));
}

#endif
