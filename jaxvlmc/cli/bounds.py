"""`jaxvlmc bounds`."""

import math
from typing import Annotated, Any

import typer

from jaxvlmc import theory
from jaxvlmc.base.saving import finite, to_json
from jaxvlmc.base.text import printable
from jaxvlmc.cli import options
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.theory.window import scan_limit

_MAX_UNASKED_WORDS = 2**16  # the search for the critical eps builds some 200 tables of this size

Rows = list[tuple[str, str]]


def bounds(
    model: options.Model,
    noise: options.Noise = None,
    zero: options.Zero = None,
    contaminant: options.Contaminant = None,
    word_length: Annotated[
        int | None,
        typer.Option(metavar="L", help="The longest word in the exact gap. By default, up to 10."),
    ] = None,
    delta: Annotated[
        float | None, typer.Option(help="The threshold in the theorem. By default D_d / 2.")
    ] = None,
    level: Annotated[
        int | None, typer.Option(metavar="K", help="Recover the tree only down to this level.")
    ] = None,
    max_depth: Annotated[
        int | None,
        typer.Option(metavar="D", help="The depth for the exact window. By default the theorem's."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Set the bounds for a model under noise beside the exact values."""
    source = options.make_source(model, noise, zero, contaminant)
    if not isinstance(source, Contaminated):
        raise ValueError("The bounds depend on the noise. Give it, as in --noise zero:0.01.")
    report = _uniform(source, word_length) | {"recovery": _recovery(source, delta, level)}
    report["exact_window"] = _exact_window(source, max_depth, report["recovery"]["d"], level)
    if json:
        print(to_json(finite(report)), end="")
        return
    print(f"{printable(str(model))} under {printable(str(noise))}")
    for title, rows in _sections(report):
        print(f"\n{title}")
        for name, text in rows:
            print(f"  {name:<16}{printable(text)}")


def _uniform(source: Contaminated, word_length: int | None) -> dict[str, Any]:
    constants, bound = theory.continuity(source.chain), theory.gap_bound(source)
    gap = theory.exact_gap(source, word_length)
    return {
        "alpha": constants.alpha,
        "beta_k": constants.beta_k.tolist(),
        "beta": constants.beta,
        "beta_star": constants.beta_star,
        "printed_beta_star": constants.printed_beta_star if constants.printed_valid else None,
        "bound_name": bound.name,
        "bound": bound.value,
        "vacuous": bound.vacuous,
        "failures": list(bound.failures),
        "gap": gap.value,
        "gap_word": gap.word,
        "gap_symbol": gap.symbol,
        "word_length": gap.word_length,
    }


def _recovery(source: Contaminated, delta: float | None, level: int | None) -> dict[str, Any]:
    theorem = theory.recovery(source, delta, level=level)
    size = theorem.sample_size(0.05)
    return {
        "theorem": theorem.name,
        "level": level,
        "d": theorem.d,
        "D_d": theorem.separation,
        "c1": theorem.c1,
        "eps_max": theorem.eps_max,
        "window": list(theorem.window) if theorem.window.is_open else None,
        "delta": theorem.delta,
        "n0": theorem.n0,
        "c2": theorem.c2,
        "c3": theorem.c3(math.ceil(size)) if math.isfinite(size) else None,
        "length_for_5_percent": size,
        "failures": list(theorem.failures),
    }


def _exact_window(
    source: Contaminated, max_depth: int | None, d: int | None, level: int | None
) -> dict[str, Any] | None:
    depth = (d or 1) if max_depth is None else max_depth
    if max_depth is None and source.num_symbols ** (depth + 1) > _MAX_UNASKED_WORDS:
        return None
    window = theory.population_window(source, max_depth=depth, level=level)
    return {
        "max_depth": depth,
        "low": window.low,
        "high": window.high,
        "open": window.is_open,
        "critical_eps": theory.critical_eps(source, max_depth=depth, level=level),
        "scanned_to": scan_limit(source.noise),
    }


def _sections(report: dict[str, Any]) -> list[tuple[str, Rows]]:
    printed, theorem = report["printed_beta_star"], report["recovery"]
    invalid = "undefined: it needs every beta_k below 1"
    constants = [
        ("alpha", _number(report["alpha"])),
        ("beta_k", ", ".join(map(_number, report["beta_k"])) or "all 0"),
        ("beta", _number(report["beta"])),
        ("beta*", _number(report["beta_star"])),
        ("printed beta*", invalid if printed is None else _number(printed)),
    ]
    bound = theory.Bound(report["bound_name"], report["bound"], tuple(report["failures"]))
    where = f"for {report['gap_symbol']} after {report['gap_word']}"
    gap = f"{_number(report['gap'])}, {where} (words up to length {report['word_length']})"
    target = "the tree" if theorem["level"] is None else f"the tree at level {theorem['level']}"
    return [
        ("Continuity", constants),
        ("Largest change in a transition probability", [("bound", str(bound)), ("exact", gap)]),
        (f"Recovery of {target}, by {theorem['theorem']}", _theorem_rows(theorem)),
        (f"Recovery of {target}, exactly, from an infinite sample", _window_rows(report)),
    ]


def _theorem_rows(theorem: dict[str, Any]) -> Rows:
    names = {
        "d": "depth d",
        "D_d": "D_d",
        "c1": "c1",
        "eps_max": "eps below",
        "window": "delta between",
        "delta": "delta used",
        "n0": "n0",
        "c2": "c2",
        "length_for_5_percent": "n for 5% error",
        "c3": "c3 at that n",
    }
    shown = list(names)[: 5 if theorem["failures"] else None]
    values = {key: finite(theorem[key]) for key in shown}
    rows = [
        (names[key], " and ".join(map(_number, value if key == "window" else [value])))
        for key, value in values.items()
        if value is not None
    ]
    return rows + [("does not apply", failure) for failure in theorem["failures"]]


def _window_rows(report: dict[str, Any]) -> Rows:
    exact = report["exact_window"]
    if exact is None:
        return [("not computed", "It is slow at this depth. Ask for it with --max-depth.")]
    low, high, critical = _number(exact["low"]), _number(exact["high"]), exact["critical_eps"]
    empty = f"none: it would have to be at least {low} and below {high}"
    never = f"none up to {exact['scanned_to']}"
    return [
        ("depth", str(exact["max_depth"])),
        ("delta", f"at least {low} and below {high}" if exact["open"] else empty),
        ("critical eps", never if critical is None else _number(critical)),
    ]


def _number(value: Any) -> str:
    return f"{value:.4g}"
