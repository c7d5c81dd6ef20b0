"""Count the steps that a calendar or a counter skips. Events skip none."""

import numpy as np

from jaxvlmc.io.moments import one_clock
from jaxvlmc.io.stamps import DAY, EPOCH, SECOND, Parts, as_moments

_STEADY = 20  # events at random all but never keep to so many single steps
_ROUNDINGS = (5 * SECOND, 60 * SECOND)  # logs of events are kept to these, or to finer steps
_CURE = "Give --gaps or --no-gaps."
_COUNTERS = dict.fromkeys(["date", "onset", "digits", "code"], (0, 0)) | {"time": (-EPOCH, EPOCH)}


def count_gaps(parts: Parts, record: np.ndarray, gaps: bool | None, name: str) -> np.ndarray:
    """The steps missing before each of the sorted rows. `name` is that of the time's column."""
    skipped, moves = np.zeros(len(record), np.int64), [np.diff(key) != 0 for key in parts.values()]
    same, later = np.diff(record) == 0, np.any(moves, axis=0)
    twice = same & ~later
    tied = within = same & later
    if gaps is False or not within.any():
        return skipped
    unit = lead = next(iter(parts))
    for (unit, key), moved in zip(parts.items(), moves, strict=True):
        if moved[tied].all():  # the first part that leaves no ties counts the steps
            finer = unit != lead
            clock = one_clock(parts) if finer else None
            if clock is not None and (np.diff(clock) > 0)[within].all():
                unit, key, tied = "clock", clock, within
            elif finer and (np.diff(key) > 0)[within].all():  # it counts on by itself
                tied = within
            unit, key = as_moments(unit.strip(), key)
            skipped[1:][tied] = _skipped_steps(key, tied, unit, bool(gaps))
            break
        tied = tied & ~moved
    if gaps is None and (skips := skipped[1:] > 0).any():
        if _are_events(twice, within & ~skips, skips) or _are_scattered(skipped[1:], within):
            return 0 * skipped
        unit = "moment" if "moment" in parts else "step" if name.lower() == "t" else unit
        _refuse_visits(skipped[1:], within, unit)
    return skipped


def _skipped_steps(key: np.ndarray, within: np.ndarray, unit: str, asked: bool) -> np.ndarray | int:
    """How many steps are missing between each pair of rows that lies `within` a record.

    Whole numbers count steps, unless they are onsets, named as dates, or as large as Unix times.
    """
    if unit == "year" and (key % 1).any():  # as R writes the time of a monthly series
        months = np.rint(exact := 12 * (key - key[0]))
        if np.abs(exact - months).max() < 0.1 and np.diff(months)[within].all():
            key = months
    low, high = _COUNTERS.get(unit, (-np.inf, np.inf))
    regular = unit in ("moment", "clock") or (((low < key) & (key < high) & (key % 1 == 0)).all())
    fractions = key.dtype == float and (key % 1).any()
    key = np.rint(key * 1e6 if fractions else key).astype(int) if key.dtype == float else key
    timed = unit == "clock" or (unit == "moment" and np.ptp(key % DAY))
    if unit == "moment" and not timed:
        key, regular = _on_calendar(key // DAY, within, asked)

    def counts(size: int) -> bool:
        return bool(regular) and not (timed and (size < 4 * SECOND or size in _ROUNDINGS))

    steps = np.diff(key)[within]
    inexact = fractions or unit in ("moment", "clock")
    if asked and inexact and (lengths := _nearly_even(steps)) is not None:
        return lengths - 1
    step, beat = int(np.gcd.reduce(steps)), _beat(steps) if regular else 0
    series = counts(step) and steps.min() == step
    if beat and series and not asked:
        raise ValueError(
            "The rows come at even steps, but for some in between. Remove those, or give "
            "--no-gaps, or --gaps to count the shortest step."
        )
    if beat and not series and counts(beat):
        return np.maximum(np.rint(steps / beat).astype(np.int64) - 1, 0)
    if asked or series:
        return steps // step - 1
    if inexact and (regular or fractions) and unit != "onset":
        _refuse_steady_series(steps, within, bool(timed))
    return 0


def _refuse_steady_series(steps: np.ndarray, within: np.ndarray, timed: bool) -> None:
    """Times that would pass for those of events may keep a step for long, and then skip some."""
    if (lengths := _nearly_even(steps)) is None or lengths.max() == 1:
        return
    single = within.copy()
    single[within] = lengths == 1
    if runs(single, _STEADY).any():
        size = f" of {steps[lengths == 1].mean() / SECOND:g} s" if timed else ""
        raise ValueError(f"The rows keep an even step{size}, but skip some. {_CURE}")


def _nearly_even(steps: np.ndarray) -> np.ndarray | None:
    """Each step in units of the shortest, if they differ only by rounding or a logger's delay.

    After a long pause, a steady series may start again at any moment.
    """
    if not (single := steps < 1.5 * steps.min()).any():  # times less than a microsecond apart
        return None
    whole = np.rint(lengths := steps / steps[single].mean())
    pauses = (whole >= _STEADY) & runs(single, _STEADY).any()
    return whole.astype(np.int64) if (pauses | (np.abs(lengths - whole) < 0.2)).all() else None


def _on_calendar(days: np.ndarray, within: np.ndarray, asked: bool) -> tuple[np.ndarray, bool]:
    """Days since 1970 as months, days or trading days, and whether one that is absent is a gap."""
    dates = days.astype("M8[D]")
    months = dates.astype("M8[M]")
    drift = np.ptp((dates - months).astype(int))  # as of a last trading day, or a third Friday
    if drift < 7 and np.diff(months.astype(np.int64))[within].all():
        return months.astype(np.int64), True
    weekends = (np.diff(days) == 3) & (days[:-1] % 7 == 1) & within  # Friday to Monday
    if np.is_busday(dates).all() and weekends.any():
        return np.busday_count(dates.min(), dates), False
    week = np.bincount((days + 3) % 7, minlength=7) > 0  # from Monday
    if not asked and week.sum() in (5, 6):
        worked = np.busday_count(dates.min(), dates, week.tolist())
        if runs(np.diff(worked) == 1, _STEADY).any():
            raise ValueError(f"One day of the week or two never occur. {_CURE}")
    return days, True


def _are_events(twice: np.ndarray, single: np.ndarray, skips: np.ndarray) -> bool:
    """Whether repeated times mark events, given which steps are none, single, and longer.

    Events share times, but a series may repeat an hour too.
    """
    crowded = runs(twice, 2).any() or skips[np.convolve(twice, [1, 0, 1])[1:-1] > 0].any()
    if twice.any() and (not crowded or runs(single, _STEADY).any()):
        raise ValueError(f"A time repeats amid even steps. {_CURE}")
    return bool(twice.any())


def are_rounded(steps: np.ndarray) -> bool:
    """Whether steps are uneven multiples of one that logs are kept to, with no longer beat."""
    step = int(np.gcd.reduce(steps))
    return step in _ROUNDINGS and bool(steps.max() > step) and _beat(steps) <= step


def _are_scattered(skipped: np.ndarray, within: np.ndarray) -> bool:
    """Whether the rows are events that fall one step apart by chance, as in milliseconds."""
    return bool(runs(skipped >= _STEADY, 5).any()) and not _keeps_step(skipped, within)


def _refuse_visits(skipped: np.ndarray, within: np.ndarray, unit: str) -> None:
    """Visits may be one day or second apart by chance, but keep to no step, and often skip.

    Dates alone, as of one station, are a calendar however often they skip.
    """
    record, near = np.cumsum(~within), within & (skipped < 4)
    far = unit == "moment" and not np.isin(record[within], record[near]).all()
    loose = unit in ("time", "minute", "second") or (unit == "moment" and not within.all())
    if (far or (loose and runs(skipped > 0, 5).any())) and not _keeps_step(skipped, within):
        raise ValueError(f"The times could be those of visits or events, or of a series. {_CURE}")


def _keeps_step(skipped: np.ndarray, within: np.ndarray) -> bool:
    """Whether some record takes five single steps running."""
    return bool(runs(within & (skipped == 0), 5).any())


def runs(flags: np.ndarray, length: int) -> np.ndarray:
    """Where a run of so many true flags ends."""
    return np.convolve(flags, np.ones(length, np.int8))[: len(flags)] == length


def _beat(steps: np.ndarray) -> int:
    """A step that comes five times running, if all but single rows keep to it. Otherwise 0."""
    even = runs(np.diff(steps, prepend=0) == 0, 4)
    beat = int(steps[even].min()) if even.any() else 1
    return beat if 0 < np.convolve(steps % beat > 0, [1] * 3).max() < 3 else 0
