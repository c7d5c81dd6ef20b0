"""How fast counts and empirical transitions settle (Garcia and Moreira, Lemmas 4.5 and 4.12)."""

import math
from typing import Any

from jaxvlmc.base.checks import as_scalar, as_size
from jaxvlmc.theory.hypotheses import Bound, E, Setting, exponential_bound


def count_bound(source: object, word: Any, *, length: int | float, deviation: float) -> Bound:
    """A bound on P(|N(w) - (n - l + 1) mu_Z(w)| > t), for a word w of l symbols.

        e^(1/e) exp(-t^2 (1 - eps)^l / (c e (n - l + 1) l B))

    B is the largest 1 + beta / alpha, and c is 4 for zero inflation and 8 for a process.

    Args:
        source: A `Contaminated` chain.
        word: w, as a string or a sequence of labels, oldest first.
        length: n, the length of the sample.
        deviation: t, a number of occurrences.
    """
    setting = Setting.of(source)
    size = as_size("The length of the word", len(_encode(setting, word)), 1)
    places = as_size("length", length, size) - size + 1
    t = float(as_scalar("deviation", deviation))
    if failures := setting.sampling_failures():
        return Bound(_name(setting), 1.0, tuple(failures))
    return exponential_bound(_name(setting), E, t * t / places * _count_rate(setting, size))


def transition_bound(source: object, word: Any, *, length: int | float, deviation: float) -> Bound:
    """A bound on P(|phat(a|w) - p_Z(a|w)| > t) for any one symbol a, with N symbols in all.

        (N + 1) e^(1/e) exp(-(n - l) s^2 mu_Z(w)^2 (1 - eps)^(l + 1) / (4 N^2 c e (l + 1) B))

    where s = t - (N + 1) / ((n - l) mu_Z(w)) must be positive. The rest is as in `count_bound`,
    except that t is a probability and w may be empty.
    """
    setting = Setting.of(source)
    symbols, m = _encode(setting, word), setting.source.num_symbols
    places = as_size("length", length, len(symbols) + 1) - len(symbols)
    t = float(as_scalar("deviation", deviation))
    if failures := setting.sampling_failures():
        return Bound(_name(setting), 1.0, tuple(failures))
    mass = float(setting.source.block_law(len(symbols))[symbols])
    needed = (m + 1) / (t * mass) if t * mass else math.inf
    if places <= needed:
        failure = f"The sample must be longer than {needed + len(symbols):.6g} symbols."
        return Bound(_name(setting), 1.0, (failure,))
    exponent = places * (t * mass - (m + 1) / places) ** 2 * transition_rate(setting, len(symbols))
    return exponential_bound(_name(setting), (m + 1) * E, exponent)


def transition_rate(setting: Setting, word_length: int) -> float:
    """The factor of (n - l) s^2 mu_Z(w)^2 in the exponent of `transition_bound`."""
    return _count_rate(setting, word_length + 1) / (2 * setting.source.num_symbols) ** 2


def _count_rate(setting: Setting, word_length: int) -> float:
    scale = (8 if setting.y else 4) * math.e * word_length * max(setting.mixing)
    return (1 - setting.eps) ** word_length / scale


def _name(setting: Setting) -> str:
    return "Lemma 4.12" if setting.y else "Lemma 4.5"


def _encode(setting: Setting, word: Any) -> tuple[int, ...]:
    alphabet = setting.source.alphabet
    return tuple(map(alphabet.symbol, alphabet.split(word) if isinstance(word, str) else word))
