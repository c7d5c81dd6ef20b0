"""How far noise moves the transition probabilities: the uniform bounds and the exact gap."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jaxvlmc.base.checks import AnyArray, as_size, is_traced
from jaxvlmc.machines.filter import Filter
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.noise.regimes import Flip, ProcessContamination, ZeroInflation
from jaxvlmc.theory.hypotheses import Bound, Setting, as_contaminated

_NAMES = {
    Flip: "k1 (Section 5)",
    ZeroInflation: "k2 (Theorem 3.1)",
    ProcessContamination: "k3 (Theorem 3.4)",
}
_DEFAULT_WORDS = 2**18


class Gap(NamedTuple):
    """The largest |p_Z(symbol|word) - p_X(symbol|word)| over words of 1 to `word_length`."""

    value: float
    word: str
    symbol: str
    word_length: int


def gap_bound(source: object, *, beta_star: str = "repaired") -> Bound:
    """The bound on |p_Z(a|w) - p_X(a|w)| for all words w. With N symbols:

        flips           k1 = eps [1 + 4 beta / min(1, alpha beta*)]
        zero inflation  k2 = eps [1 + 4 beta / min(1, (1 + eps) alpha beta*)]
        process         k3 = eps [2 + 4 (N - 1) beta / min(1, alpha beta*, alpha_Y)]

    Args:
        source: A `Contaminated` chain.
        beta_star: "repaired", or "printed", which gives no bound unless every beta_k is below 1.
    """
    setting = Setting.of(source)
    star, invalid = setting.beta_star(beta_star)
    name = _NAMES.get(type(setting.source.noise), "The uniform bound")
    failures = setting.gap_failures() or invalid
    if failures:
        return Bound(name, None, tuple(failures))
    return Bound(name, setting.eps and setting.eps * setting_factor(setting, star))


def setting_factor(setting: Setting, beta_star: float, noise: Any = None) -> float:
    """`bound_factor` for the setting's constants, under its own noise or another."""
    x, y, source = setting.x, setting.y, setting.source
    floor, other = x.alpha * beta_star, y.alpha if y else 1.0
    with np.errstate(divide="ignore", over="ignore"):  # a deep tree's beta* can underflow
        return float(bound_factor(noise or source.noise, source.num_symbols, x.beta, floor, other))


def bound_factor(noise: Any, num_symbols: int, beta: Any, floor: Any, other_alpha: Any) -> Any:
    """k / eps, where `floor` is alpha beta* and `other_alpha` is the contaminant's alpha."""
    xp = jnp if is_traced(noise, beta, floor, other_alpha) else np
    if isinstance(noise, ProcessContamination):
        return 2 + 4 * (num_symbols - 1) * beta / xp.minimum(floor, other_alpha)
    scale = 1 + xp.asarray(noise.eps) if isinstance(noise, ZeroInflation) else 1
    return 1 + 4 * beta / xp.minimum(1, scale * floor)


def exact_gap(source: object, word_length: int | None = None) -> Gap:
    """The largest gap between p_Z and p_X, over the words that both processes can produce.

    Args:
        source: A `Contaminated` chain, under any noise.
        word_length: The longest word. By default 10, or fewer on a large alphabet.
    """
    source = as_contaminated(source)
    m = source.num_symbols
    if word_length is None:
        word_length = next((k for k in range(10, 1, -1) if m ** (k + 1) <= _DEFAULT_WORDS), 1)
    word_length = as_size("word_length", word_length, 1, 64)
    levels = [np.asarray(level) for level in gaps_by_length(source, word_length)]
    largest = max(level.max() for level in levels)
    # Of the words that attain it up to rounding, name a shortest one.
    attained = [level >= largest * (1 - 1e-10) for level in levels]
    length = next(k for k, found in enumerate(attained, 1) if found.any())
    *word, symbol = np.argwhere(attained[length - 1].reshape((m,) * (length + 1)))[0].tolist()
    return Gap(
        float(largest),
        source.alphabet.format(tuple(word)),
        source.alphabet.labels[symbol],
        word_length,
    )


def gaps_by_length(source: Contaminated, word_length: int) -> list[AnyArray]:
    """|p_Z - p_X| as `[word, symbol]` for each length from 1, and 0 where either is undefined."""
    xp = jnp if is_traced(source) else np
    filters = (source.filter, source.chain.filter)
    observed, hidden = (conditional_laws(each, word_length)[1:] for each in filters)
    return [
        xp.where(z_occurs & x_occurs, xp.abs(z_law - x_law), 0)
        for (z_law, z_occurs), (x_law, x_occurs) in zip(observed, hidden, strict=True)
    ]


def conditional_laws(process: Filter, word_length: int) -> list[tuple[AnyArray, AnyArray]]:
    """For each length from 0: p(a|w) as `[word, symbol]`, and whether each word can occur.

    A word that cannot gets the uniform law, as it does from the estimator.
    """
    m, levels = process.num_symbols, []
    joint = process.block_law(word_length + 1).reshape(-1, m)
    for length in range(word_length, -1, -1):
        levels.append(_normalised(joint))
        joint = joint.reshape(m, -1, m).sum(axis=0) if length else joint
    return levels[::-1]


def _normalised(joint: Float[AnyArray, "words symbols"]) -> tuple[AnyArray, AnyArray]:
    xp, mass = jnp if is_traced(joint) else np, joint.sum(axis=1, keepdims=True)
    return xp.where(mass > 0, joint / xp.where(mass > 0, mass, 1), 1 / joint.shape[1]), mass > 0
