"""Save results as JSON or CSV."""

import json
import math
import os
import re
import uuid
from pathlib import Path
from typing import Any

from jaxvlmc.base.text import printable

_NUMBER = re.compile(r"[-+]?[.,]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?")


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """A crash or a full disk leaves the old file, never half of the new."""
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def to_json(document: dict[str, Any]) -> str:
    """JSON with a line for each key, and for each item of a list of objects."""

    def dump(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n    " + ",\n    ".join(map(dump, value)) + "\n  ]"
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    return "{\n" + ",\n".join(f"  {dump(k)}: {dump(v)}" for k, v in document.items()) + "\n}\n"


def finite(value: Any) -> Any:
    """The same lists and dicts with None for infinity and NaN, which JSON lacks."""
    if isinstance(value, dict):
        return {name: finite(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_csv(frame: Any, path: str | os.PathLike[str]) -> None:
    """Write a DataFrame, without its index, atomically.

    Control characters are spelt out, and text that a spreadsheet would run as a formula, such as
    `=1+1`, gets a leading apostrophe.
    """
    safe = frame.set_axis([_as_text(name) for name in frame.columns], axis="columns")
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "iufbmM":
            safe.isetitem(j, frame.iloc[:, j].astype(object).map(_as_text))
    write_atomically(path, safe.to_csv(index=False, lineterminator="\r\n").encode())


def _as_text(value: Any) -> Any:
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    return "'" * value.lstrip().startswith(tuple("=+-@")) + printable(value)
