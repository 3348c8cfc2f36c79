"""Whether an hourly series is stationary, how it correlates with its past, and which model that suggests."""

import warnings
from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.errors import missing_extra

LAGS, SIGNIFICANCE = 48, 0.05
LEAST_CORRELATION = 0.05
"""In a long series, a smaller one can be significant and still add nothing to a forecast."""


@dataclass(frozen=True)
class Diagnostics:
    hours: int
    """Observed ones."""
    adf: float
    adf_p: float
    kpss: float
    kpss_p: float
    """Its table runs only from 0.01 to 0.1."""
    durbin_watson: float
    acf: list[float]
    pacf: list[float]
    """Both from a lag of 0."""
    band: float
    """Correlations within this count as none."""
    stationary: bool
    ar_order: int
    ma_order: int
    suggestion: str


def diagnose(series: Floats) -> Diagnostics | None:
    """None for a constant series. The tests pass over hours that are NaN, and correlations pair the others."""
    with missing_extra("testing a series"):
        from statsmodels.stats.stattools import durbin_watson
        from statsmodels.tsa import stattools

    observed = series[np.isfinite(series)]
    if np.ptp(observed) == 0:
        return None
    lags = min(LAGS, len(observed) // 2 - 1)
    # They warn of a p-value beyond their table, and of a series that a few lags explain exactly.
    with warnings.catch_warnings(action="ignore"):
        adf, adf_p = np.nan_to_num(stattools.adfuller(observed)[:2], nan=1.0)
        kpss, kpss_p = stattools.kpss(observed, nlags=int(12 * (len(observed) / 100) ** 0.25))[:2]
        # Each lag has its own count of observed pairs. Without this, the hours of use would show as a rhythm.
        pairs = stattools.acovf(np.isfinite(series) / 1, demean=False, nlag=lags, fft=False) * len(series)
        acf = stattools.acf(series, nlags=lags, missing="conservative") * pairs[0] / np.maximum(pairs, 1)
        acf = acf.clip(-1, 1)
        pacf = np.nan_to_num(stattools.levinson_durbin(acf, lags, isacov=True)[2]).clip(-1, 1)
    band = max(1.96 / np.sqrt(max(pairs[1], 1)), LEAST_CORRELATION)
    # Each order is the count of lags before the first that is within the band.
    ar_order, ma_order = (int(np.append(np.abs(each[1:]) <= band, True).argmax()) for each in (pacf, acf))
    stationary = bool(adf_p < SIGNIFICANCE or kpss_p > SIGNIFICANCE)
    if not stationary:
        suggestion = "not stationary, so its changes should be modelled"
    elif ar_order == 0:
        suggestion = "no correlation with the hour before, so its mean is the forecast"
    else:
        suggestion = f"MA({ma_order})" if ma_order < ar_order else f"AR({ar_order})"
    return Diagnostics(
        len(observed),
        adf=float(adf),
        adf_p=float(adf_p),
        kpss=float(kpss),
        kpss_p=float(kpss_p),
        durbin_watson=float(durbin_watson(observed - observed.mean())),
        acf=acf.tolist(),
        pacf=pacf.tolist(),
        band=float(band),
        stationary=stationary,
        ar_order=ar_order,
        ma_order=ma_order,
        suggestion=suggestion,
    )
