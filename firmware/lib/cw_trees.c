#include "cw_trees.h"

int32_t cw_trees_predict(const cw_trees *trees, const int16_t *features) {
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
            if (feature > threshold || (feature == CW_TREES_MISSING && link & 2)) {
                node += length;
            }
        }
        sum += *node >> 1;
    }
    return (int32_t)(trees->bias + (((int64_t)sum * trees->gain + 128) >> 8));
}
