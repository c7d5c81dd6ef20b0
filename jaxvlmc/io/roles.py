"""What the name of a column says about its part in the table."""

import functools
import re

UNITS = ("year", "quarter", "month", "week", "date", "day", "period", "hour", "time", "minute")
UNITS += ("second", "onset", "step")
"""The parts of a time, from the coarsest to the finest."""

LABELS = ("symbol", "event", "label")
SYMBOLS = ("sequence", *LABELS)
"""The roles of a column that holds the data. Only a sequence has many symbols in a cell."""

_NAMES = {
    "id": "id ids identifier record subject person individual user visitor customer client patient"
    " participant respondent case session animal bird file filename name station trial neuron bout"
    " caseconceptname recording speaker ticker night mouse pid uid cookie",
    "weight": "weight weights count counts freq frequency n",
    "sequence": "sequence sequences seq path paths song string dna rna protein journey chords",
    "symbol": "state states symbol symbols token tokens stage weather",
    "event": "event activity action page url syllable conceptname",
    "label": "label class value values status",
    "other": "remark remarks comment comments end stop offset duration sex gender birth quality"
    " flag rownames rowname unnamed0 stimfile",
    "year": "year yr yyyy",
    "month": "month mo",
    "date": "date datetime timestamp ts yyyymmdd aaaammjj datum fecha",
    "day": "day dy doy yday jday dayofyear",
    "period": "period wave age",
    "hour": "hour hr hh",
    "time": "time t clock timeofday",
    "onset": "onset start begin starttime begintime",
    "step": "step position pos order index epoch",
}
_ROLES = {unit: unit for unit in UNITS}
_ROLES |= {name: role for role, names in _NAMES.items() for name in names.split()}


def normalize(name: str) -> str:
    """A name without its case, punctuation and spacing."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold())) or name.strip()


def spelt_out(names: list[str]) -> list[str]:
    """Short names for the parts of a date, beside a year. Alone, MM and DD are rain and wind."""
    short, roles = [name.lower() for name in names], set(map(role_of, names))
    full = {"mon": "month", "da": "day"} if "year" in roles and "tue" not in short else {}
    dated = "yyyy" in short or ("dd" in short and ("year" in roles or "yy" in short))
    if dated and "mm" in short and "month" not in roles:
        full |= {"yy": "year", "mm": "month", "dd": "day"}
    spelt = [full.get(lower, name) for lower, name in zip(short, names, strict=True)]
    twice = spelt.count("month") > 1  # as in YY,MM,DD,hh,mm
    return [
        "minute" if twice and short[j - 1 : j + 1] == ["hh", "mm"] else n
        for j, n in enumerate(spelt)
    ]


@functools.lru_cache(maxsize=1024)
def role_of(name: str) -> str | None:
    """A key of `_NAMES` or one of `UNITS`, or None if the name does not say."""
    bare = re.sub(r"\s*[(\[].*[)\]]$|, GMT.*", "", name[:100].strip())  # a unit
    text = normalize(re.sub(r"(?<=[a-z])(?=I[Dd]$|Time|Date)", " ", bare))
    words = re.sub(r" (s|ms|sec|seconds|samples?|utc)$", "", text).split()
    if len(words) == 1 and _ROLES.get(text.removesuffix("id")) == "id":
        return "id"
    if role := _ROLES.get("".join(words)):
        return None if role == "weight" and bare != name.strip() else role
    if len(words) != 2:
        return "id" if words[-2:] in (["station", "number"], ["pseudo", "id"]) else None
    first, last = map(_ROLES.get, words)
    if words[1] in ("id", "name", "type") and first in ("symbol", "event"):
        return first
    if last in ("time", "date") and len(words[1]) > 1:
        span = last == "time" and words[0] in ("delta", "response", "reaction")
        return "other" if first == "other" or span else last
    return "id" if words[1] in ("id", "file") or (first == "id" and last == "id") else None
