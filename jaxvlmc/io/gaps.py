"""Count the steps that a calendar or a counter skips. Events skip none."""

import numpy as np

from jaxvlmc.io.stamps import DAY, SECOND

EPOCH = 10**8  # a larger time counts seconds, or less, since 1970
_COUNTERS = dict.fromkeys(["date", "onset", "digits", "code"], (0, 0)) | {"time": (-EPOCH, EPOCH)}


def skipped_steps(key: np.ndarray, within: np.ndarray, unit: str, asked: bool) -> np.ndarray | int:
    """How many steps are missing between each pair of rows that lies `within` a record.

    Whole numbers count steps, unless they are onsets or seconds since 1970. Under the name of a
    date, only a spreadsheet's serial days do, as the dates that they stand for.
    """
    if unit == "date" and ((key > 20_000) & (key < 80_000)).all():
        unit, key = "moment", np.rint((key - 25_569) * (DAY / 1000)).astype(np.int64) * 1000
    low, high = _COUNTERS.get(unit, (-np.inf, np.inf))
    regular = unit in ("moment", "clock") or (((low < key) & (key < high) & (key % 1 == 0)).all())
    key = np.rint(key * 1e6 if (key % 1).any() else key).astype(int) if key.dtype == float else key
    timed = unit == "clock" or (unit == "moment" and np.ptp(key % DAY))
    if unit == "moment" and not timed:
        key, regular = _on_calendar(key // DAY, within)

    def counts(size: int) -> bool:  # logs of events are kept to the minute or second
        return bool(regular) and not (timed and (size < 10 * SECOND or size == 60 * SECOND))

    steps = np.diff(key)[within]
    step, beat = int(np.gcd.reduce(steps)), _beat(steps) if regular else 0
    series = counts(step) and steps.min() == step
    if beat and series and not asked:
        raise ValueError(
            "The rows come at even steps, but for some in between. Remove those, or give "
            "--no-gaps, or --gaps to count the shortest step."
        )
    if beat and not series and counts(beat):
        return np.maximum(np.rint(steps / beat).astype(np.int64) - 1, 0)
    return steps // step - 1 if asked or series else 0


def _on_calendar(days: np.ndarray, within: np.ndarray) -> tuple[np.ndarray, bool]:
    """Days since 1970 as months, days or trading days, and whether one that is absent is a gap."""
    dates = days.astype("M8[D]")
    months, next_months = dates.astype("M8[M]"), (days + 1).astype("M8[D]").astype("M8[M]")
    if not np.ptp(dates - months) or (next_months > months).all():
        return months.astype(np.int64), True
    weekends = (np.diff(days) == 3) & (days[:-1] % 7 == 1) & within  # Friday to Monday
    if np.is_busday(dates).all() and weekends.any():
        return np.busday_count(dates.min(), dates), False
    return days, True


def _beat(steps: np.ndarray) -> int:
    """A step that comes five times running, if all but single rows keep to it. Otherwise 0."""
    even = np.convolve(np.diff(steps, prepend=0) == 0, [1] * 4)[: len(steps)] == 4
    beat = int(steps[even].min()) if even.any() else 1
    return beat if 0 < np.convolve(steps % beat > 0, [1] * 3).max() < 3 else 0
