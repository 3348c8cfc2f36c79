"""Fits AR, MA and ARMA models by maximum likelihood, on series with hours missing."""

import warnings

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.errors import missing_extra
from cellwright_models.estimators.spread.parameters import HORIZONS, NO_ARMA, ONE, Arma

MOST_HOURS = 20_000
"""The latest ones are fitted."""


def fit_arma(departures: Floats, ar_order: int, ma_order: int, differenced: bool = False) -> Arma:
    with missing_extra("the spread recipe"):
        from scipy.signal import lfilter
        from statsmodels.tsa.arima.model import ARIMA

    departures = departures[-MOST_HOURS:]
    if not np.nanstd(departures) > 0:
        return NO_ARMA
    # Its own first guess drops the missing hours, and may not be stationary.
    start = [*[0.5][:ar_order], *[0.0] * (max(ar_order - 1, 0) + ma_order), 1.0]
    model = ARIMA(departures / np.nanstd(departures), order=(ar_order, int(differenced), ma_order), trend="n")
    with warnings.catch_warnings(action="ignore"):
        fitted = model.fit(start, cov_type="none", low_memory=True)
    lags = -np.polymul(fitted.polynomial_ar, [1, -1] if differenced else [1])[1:]
    response = lfilter(fitted.polynomial_ma, np.append(1, -lags), np.arange(HORIZONS + 1) == 0)[1:]
    counts = (
        np.rint(ONE * np.pad(each, (0, HORIZONS - len(each)))).clip(-(2**15), 2**15 - 1) for each in (response, lags)
    )
    return Arma(
        **{name: tuple(each.astype(int).tolist()) for name, each in zip(("response", "lags"), counts, strict=True)}
    )
