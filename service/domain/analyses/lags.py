"""How many lags to look at when the request does not say. Ten lags cannot see a fault at lag 12."""

import math

from service.domain.series.series import Series

# A reply has a row for each lag. This reaches two days of minutes, or two weeks of five-minute steps.
MOST_LAGS = 5000


def _seasonal_lags(series: Series, room_for_two: int, room_for_one: int) -> int:
    """The lags that reach two seasons, or else one, or 0 where there is no room for any.

    The season is the longest of those given that has room, or the shortest of the schedule's: a daily series is
    expected to have a week, and looking at two years of lags would blunt a test.
    """
    periods = series.periods[:1] if series.given_periods is None else series.periods
    for period in reversed(periods):
        if math.ceil(2 * period) <= room_for_two:
            return math.ceil(2 * period)
        if math.ceil(period) <= room_for_one:
            return math.ceil(period)
    return 0


def acf_lags(series: Series) -> int:
    """10 log10(n), as in R, or as many as reach the season."""
    n = series.n
    seasonal = _seasonal_lags(series, min(n - 1, MOST_LAGS), min(n - 1, MOST_LAGS))
    return max(1, min(int(10 * math.log10(n)), n - 1), seasonal)


def plain_lags(n: int) -> int:
    """min(10, n/5), as Hyndman and Athanasopoulos advise for a series without a season, and at least 3."""
    return max(min(10, n // 5), 3)


def portmanteau_lags(series: Series, model_df: int = 0, most: int = MOST_LAGS) -> int:
    """`plain_lags`, or as many as reach the season; and three more than the model takes, as far as n allows."""
    n = series.n
    # Ljung-Box rejects too often once the lags are a large share of n: 8% of the time at a quarter.
    seasonal = _seasonal_lags(series, min(n // 4, most), min(n // 3, most))
    wanted = max(plain_lags(n), seasonal, model_df + 3)
    return max(min(wanted, n - 1), model_df + 1)
