"""Time as text or as a coded number, brought to seconds."""

import itertools
import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError
from cellwright_models.logs.log import LONGEST_PERIOD_S

DAY_S = 86_400
_DURATION = r"^(?:(\d+)\s*[dD .-]\s*)?(\d+):(\d\d?):(\d\d?(?:[.,]\d*)?)(?:\s*([AaPp])[Mm])?$"
# Dates, with - for any of their separators.
_DATES = {
    "ymd": (
        "%Y-%m-%d",
        "%Y%m%d",
        "%d-%b-%Y",
        "%d-%b-%y",
        "%d %b %Y",
        "%b %d %Y",
        "%B %d %Y",
        "%d %B %Y",
        "%a %b %d %Y",
    ),
    "dmy": ("%d-%m-%y", "%d-%m-%Y"),
    "mdy": ("%m-%d-%y", "%m-%d-%Y"),
}
_CLOCKS = ("%H:%M:%S%.f", "%I:%M:%S%.f %p", "%H:%M:%S%.f%#z", "%H:%M:%S%.f %#z", "%H:%M", "%I:%M %p")
# From 1899, where Excel starts the dates that stand for durations, to 2200.
_PLAUSIBLE_S = (-2.3e9, 7.3e9)


@dataclass(frozen=True)
class Times:
    seconds: Floats
    is_date: bool


def parse_times(cells: pl.Series, date_order: str | None, dates: pl.Series | None = None) -> Times:
    """Durations, times of day, or dates with times. `dates` is a column that may hold the day of each time of day."""
    text = cells.str.strip_chars()
    known = text.filter(text.str.contains(r"\d"))
    if len(known) and re.match(_DURATION, known[0]):
        day = None if dates is None else dates.str.strip_chars()
        if day is None or day.head(100).str.contains(":").any():
            return Times(_durations(text), False)
        text = day + " " + text
    elif len(known) and re.fullmatch(r"\d+:\d+([.,]\d+)?", known[0]):
        raise InputError(f"the time {known[0]!r} may be h:mm or mm:ss. Save it with hours, minutes and seconds.")
    return Times(_dates(text, date_order), True)


def _durations(text: pl.Series) -> Floats:
    days, hours, minutes, seconds, half = text.str.extract_groups(_DURATION).struct.unnest().get_columns()
    hour = hours.cast(pl.Float64).to_numpy()
    if half.null_count() < len(half):
        hour = hour % 12 + 12 * (half.str.to_lowercase() == "p").fill_null(False).to_numpy()
    minute, second = minutes.cast(pl.Float64).to_numpy(), seconds.str.replace(",", ".").cast(pl.Float64).to_numpy()
    total_s = days.cast(pl.Float64).fill_null(0).to_numpy() * DAY_S + hour * 3600 + minute * 60 + second
    known = np.flatnonzero(np.isfinite(total_s))
    if total_s[known].max() < DAY_S:
        # Times of day start again at midnight.
        total_s[known[1:]] += DAY_S * np.cumsum(np.diff(total_s[known]) < -DAY_S / 2)
    return total_s


def _dates(text: pl.Series, date_order: str | None) -> Floats:
    dated = text.filter(text.str.contains(r"\d"))
    first = dated.head(1)
    if len(first) and not re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:[\d:.]+", first[0]):
        text, first = _tidy(text), _tidy(first)

    readings: dict[str, Floats] = {}
    for order, date, clock in (
        (order, *pair) for order, dates in _DATES.items() for pair in itertools.product(dates, _CLOCKS)
    ):
        if (order not in readings and date_order in (None, order)) or order == "ymd" not in readings:
            pattern = f"{date} {clock}"
            if len(first) and _PLAUSIBLE_S[0] < _seconds(first, pattern)[0] < _PLAUSIBLE_S[1]:
                readings[order] = _seconds(text, pattern)
                if order == "ymd":
                    break
    if not readings:
        example = dated[0] if len(dated) else ""
        raise InputError(f"cannot read {example[:40]!r} as a time. Give seconds, h:m:s, or a date with a time.")

    most = max(np.isfinite(each).sum() for each in readings.values())
    best = [each for each in readings.values() if np.isfinite(each).sum() == most]
    if len(best) > 1 and not np.array_equal(np.diff(best[0]), np.diff(best[1]), equal_nan=True):
        # Read the wrong way round, a log that runs through midnight jumps by a month.
        differing = np.abs(np.diff(best[0]) - np.diff(best[1])) > 1
        best = [each for each in best if (np.abs(np.diff(each)[differing]) < LONGEST_PERIOD_S).any()]
        if len(best) != 1:
            raise InputError(
                f"{dated[0]!r} may have the day or the month first. Say which with --date-order dmy or mdy."
            )
    return best[0]


def _tidy(text: pl.Series) -> pl.Series:
    """One spelling for separators, fractions of a second and UTC."""
    text = text.str.replace(r"^(\d{1,4})[./](\w{1,3})[./](\d+)\.?", "$1-$2-$3").str.replace(
        r"(:\d\d)[,:](\d{3,})$", "$1.$2"
    )
    return text.str.replace(r"(\d)[T_](\d)", "$1 $2").str.replace(r" ?(Z|UTC)$", "").str.replace_all(r"[,\s]+", " ")


def _seconds(text: pl.Series, pattern: str) -> Floats:
    return (text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False).dt.epoch("us") / 1e6).to_numpy(
        writable=True
    )


def month_to_second(coded: Floats) -> Floats:
    """MDDhhmmss. With no year to go by, February has 28 days unless its 29th appears."""
    month, day, hour, minute, second = (coded // 100**place % 100 for place in range(4, -1, -1))
    valid = (coded < 1.3e9) & (month >= 1) & (day >= 1) & (day <= 31) & (hour < 24) & (minute < 60) & (second < 61)
    lengths = np.array([31, 28 + ((month == 2) & (day == 29)).any(), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
    months = month[valid].astype(int) - 1
    years = np.cumsum(np.diff(months, prepend=months[:1]) < -6)
    days = years * lengths.sum() + (np.cumsum(lengths) - lengths)[months] + day[valid]
    seconds = np.full(len(coded), np.nan)
    seconds[valid] = days * DAY_S + (hour * 3600 + minute * 60 + second)[valid]
    return seconds
