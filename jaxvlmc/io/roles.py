"""What the name of a column says about its part in the table."""

import re

_NAMES = {
    "id": "id ids identifier record subject person individual user visitor customer client patient"
    " participant respondent case session animal bird file filename name station trial neuron",
    "time": "time t date datetime timestamp day week month year step position pos order index"
    " period wave age",
    "weight": "weight weights count counts freq frequency n",
    "state": "state states symbol symbols sequence sequences seq path paths song string value"
    " values status event token tokens label class",
    "remark": "remark remarks comment comments",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}


def normalize(name: str) -> str:
    """A name without its case, punctuation and spacing."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold())) or name.strip()


def role_of(name: str) -> str | None:
    """One of "id", "time", "weight", "state" and "remark", or None if the name does not say."""
    bare = re.sub(r"\s*[(\[].*[)\]]$", "", name[:100].strip())  # a unit
    words = normalize(re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", bare)).split()
    if role := _ROLES.get("".join(words)):
        return role
    role = _ROLES.get(words[-1]) if len(words) == 2 else None
    if words[-1:] == ["id"] and len(words) == 2:
        return "state" if words[0] in ("state", "symbol", "token", "event") else "id"
    return role if role == "time" and words[-1] in ("time", "date", "timestamp") else None
