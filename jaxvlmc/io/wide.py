"""The columns of a wide table that are its steps, such as t1, t2 or Jul.93, Aug.93."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from jaxvlmc.io.options import Options
from jaxvlmc.io.roles import normalize
from jaxvlmc.io.stamps import DATE, MONTHS, parse

_STEP = re.compile(
    r"|[tvxsapyw]|time|step|state|status|day|week|month|year|wave|age|period|pos|position|event"
    r"|visit|obs|symbol"
)
_MONTH = re.compile(f"({'|'.join(MONTHS)})[a-z]{{0,6}}")


def find_steps(names: dict[int, str], named_rows: bool, dated_rows: bool) -> tuple[int, ...]:
    """The one family of numbered columns, in its order. Beside dates, s1 and s2 may be series."""
    families = defaultdict(list)
    stems = {j: re.sub(r"[0-9 ]", "", normalize(name)) for j, name in names.items()}
    months = set(filter(_MONTH.fullmatch, stems.values()))
    for j, stem in stems.items():
        if (month := stem in months and len(months) > 1) or re.search("[0-9]", names[j]):
            families["month" if month else stem].append(j)
    several = {stem: columns for stem, columns in families.items() if len(columns) > 1}
    usable = [stem for stem in several if not dated_rows or len(stem) > 1 or stem == "t"]
    found = [several[stem] for stem in usable if _STEP.fullmatch(stem)]
    if len(found := found or list(several.values()) * named_rows) != 1:
        return ()
    return tuple(found[0][i] for i in _order([names[j] for j in found[0]]))


def _order(names: list[str]) -> Sequence[int]:
    """The order of time. A pivot sorts names as text."""
    as_filed, pivoted = range(len(names)), names == sorted(names)
    parts = [re.fullmatch(r"(\D*)([0-9]{1,9})", name) for name in names]
    numbers = [int(part[2]) for part in parts if part and parts[0] and part[1] == parts[0][1]]
    if len(numbers) == len(names):
        sort = pivoted or _size_is_order(numbers, names[0])
        return np.argsort(numbers, kind="stable").tolist() if sort else as_filed
    orders = _date_orders(names)
    if len(orders) == 1 and (pivoted or tuple(reversed(as_filed)) in orders):
        return orders.pop()
    months = [MONTHS.index(name[:3].lower()) for name in names if _MONTH.match(name.lower())]
    alphabetical = pivoted and len(set(months)) > 2 and months != sorted(months)
    if alphabetical or (orders and tuple(as_filed) not in orders):
        cure = "List them in the order of time, as in --column A,B,C."
        raise ValueError(f"The columns {', '.join(names[:3])[:80]}, ... are out of order. {cure}")
    return as_filed


def _size_is_order(numbers: list[int], first_name: str) -> bool:
    """Falling years, or even steps that neither wrap round (11, 12, 1, 2) nor are negative."""
    falls, even = np.diff(numbers) < 0, len(set(np.diff(sorted(numbers)))) == 1
    wraps = len(numbers) > 3 and falls.sum() == 1 and numbers[-1] < numbers[0]
    negative = falls.all() and re.search(r"-\d+$", first_name)
    years = falls.all() and min(numbers) > 999
    return bool(years or (even and not (wraps or negative)))


def _date_orders(names: list[str]) -> set[tuple[int, ...]]:
    """The order under each way to read the names as dates, if they are dates."""
    try:
        readings = parse(names, "", Options()) if all(map(DATE.fullmatch, names)) else []
    except ValueError:
        return set()
    return {tuple(np.argsort(each["moment"], kind="stable").tolist()) for each in readings}
