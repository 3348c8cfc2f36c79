"""The filter over SOC and the current sensor's offset.

Its covariance is kept as three numbers that cannot turn negative: the offset's variance; the lag, which is for how many
hours the offset has gone uncorrected; and the variance that SOC would have if the offset were known. Variances are in
Q40, SOC in Q44, the lag in Q20, and gains in Q30.
"""

from cellwright_models.arrays import clip, compiled
from cellwright_models.estimators.soc.parameters import ONE
from cellwright_models.fixed.ratios import ratio
from cellwright_models.gauge.state import State

LONGEST_LAG = 32 << 20
LARGEST_VARIANCE = 2**44
LARGEST_OFFSET = ONE // 8


@compiled
def times(value: int, gain: int) -> int:
    return (value >> 30) * gain + ((value & (2**30 - 1)) * gain >> 30)


@compiled
def offset_doubt(belief: State) -> int:
    """The variance of SOC that is due to the offset."""
    return (belief.offset_variance * belief.lag >> 20) * belief.lag >> 20


@compiled
def predict(belief: State, hours: int, moved: int, doubt: int, first_offset_variance: int) -> None:
    """Time passes, with `moved` counted and `doubt` not. The offset itself wanders by about C/1000 in a day."""
    belief.offset_variance = min(belief.offset_variance or first_offset_variance, first_offset_variance)
    grown = min(belief.offset_variance + (3 * hours >> 6), first_offset_variance)
    kept = ratio(belief.offset_variance, grown)
    belief.lag = min(belief.lag + hours, LONGEST_LAG)
    noise = times(offset_doubt(belief), 2**30 - kept) + (hours >> 2) + 2 * moved + (doubt * doubt >> 8)
    belief.soc -= belief.offset * hours
    belief.variance = min(belief.variance + noise, LARGEST_VARIANCE)
    belief.offset_variance, belief.lag = grown, times(belief.lag, kept)
    belief.error = min(belief.error + doubt + (moved >> 7) + (hours >> 8), ONE)


@compiled
def correct(belief: State, surprise: int, variance: int, sigma: int) -> None:
    """A measurement lies `surprise` above the belief."""
    alone = belief.variance + variance
    total = alone + offset_doubt(belief)
    gain, rest = 2**30 - ratio(variance, total), ratio(variance, alone)
    offset_gain = ratio(belief.offset_variance * belief.lag >> 20, total << 8)
    belief.soc += surprise * gain >> 10
    belief.variance = times(belief.variance, rest)
    belief.offset = clip(belief.offset - ((surprise * offset_gain + 2**21) >> 22), -LARGEST_OFFSET, LARGEST_OFFSET)
    belief.offset_variance = max(times(belief.offset_variance, ratio(alone, total)), 1)
    belief.lag = times(belief.lag, rest)
    belief.error += (sigma - belief.error) * gain >> 30
