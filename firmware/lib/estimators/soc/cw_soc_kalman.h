/* The filter over SOC and the current sensor's offset. Its covariance is kept as three numbers that
 * cannot turn negative. */
#ifndef CW_SOC_KALMAN_H
#define CW_SOC_KALMAN_H

#include "cw_soc_cell.h"

#define CW_SOC_LARGEST_VARIANCE (INT64_C(1) << 44)
#define CW_SOC_LARGEST_OFFSET (CW_SOC_ONE / 8)

typedef struct {
    int64_t soc;             /* Q44. */
    int64_t variance;        /* Q40. What SOC's would be if the offset were known. */
    int32_t offset;          /* A rate. */
    int32_t offset_variance; /* Q40. It is 0 before anything is known. */
    int32_t lag;             /* Q20 hours for which the offset has gone uncorrected. */
    int32_t error;           /* Q24. The part of SOC's error that averaging cannot remove. */
} cw_soc_belief;

/* The variance of SOC that is due to the offset. */
int64_t cw_soc_offset_doubt(const cw_soc_belief *belief);

/* Time passes, in Q20 hours, with `moved` counted and `doubt` not. */
void cw_soc_predict(cw_soc_belief *belief, int32_t hours, int32_t moved, int32_t doubt,
                    int32_t first_offset_variance);

/* A measurement lies `surprise` above the belief. */
void cw_soc_correct(cw_soc_belief *belief, int32_t surprise, int64_t variance, int32_t sigma);

#endif
