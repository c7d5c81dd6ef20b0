"""Chains whose contexts have no longest one."""

import abc
import math
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Int

from jaxvlmc.base import logs
from jaxvlmc.base.checks import as_parameter, as_size
from jaxvlmc.chains.blocks import MachineSampler, largest_block
from jaxvlmc.chains.continuity import LAGS, Continuity, kernel_rates
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.alphabet import Alphabet, as_alphabet
from jaxvlmc.machines.filter import Filter
from jaxvlmc.machines.machine import Machine, draw_index
from jaxvlmc.trees.nodes import Word
from jaxvlmc.trees.tree import ContextTree

NEGLIGIBLE = 2.0**-100
"""A tree is followed until the pasts that need more of it have at most this probability."""

MIN_DEPTH = 64
_MAX_DEPTH = 1024
_MAX_CONTEXTS = 2**13
_NO_MEMORY = 1e-12


class AbstractUnbounded(AbstractSource):
    """A stationary chain on an infinite tree, followed as deep as 64-bit numbers can tell."""

    continuity: eqx.AbstractVar[Continuity]

    @property
    @abc.abstractmethod
    def max_level(self) -> int:
        """The deepest truncation: half the depth that was followed."""

    @abc.abstractmethod
    def machine(self) -> Machine:
        """The chain as a state machine that starts in the stationary law."""

    @abc.abstractmethod
    def truncate(self, level: int) -> VLMC:
        """The chain that remembers at most `level` symbols (Definition 2.3)."""

    def init(self, *, key: jax.Array) -> Int[jax.Array, ""]:
        return draw_index(self.machine().initial, key)

    def step(self, state: Any, *, key: jax.Array) -> tuple[Int[jax.Array, ""], Int[jax.Array, ""]]:
        return self.machine().step(state, key)

    def as_filter(self, from_start: bool = False) -> Filter:
        if from_start:
            raise ValueError(
                "A hidden path needs finite memory. Use the chain's `truncate(level)`."
            )
        return Filter.noiseless(self.machine())

    @property
    def block_size(self) -> int:
        return largest_block(self.machine().num_states, self.num_symbols)

    def sampler(self, block_size: int) -> MachineSampler:
        return MachineSampler.build(self.machine(), block_size)

    def _checked(self, level: int | None) -> int:
        if level is None:
            raise ValueError(
                f"The tree of a {type(self).__name__} has no end. Give a level at which to "
                "truncate it, as in level=3."
            )
        return as_size("level", level, 0, self.max_level)


class UnboundedChain(AbstractUnbounded):
    """A chain given by a function of its past, which may look back arbitrarily far.

    The tree must be thin, as it is when the memory follows a run or a periodic pattern. One with
    too many contexts of non-negligible probability is refused, not approximated.

    The theorems need summable continuity rates. Those given as `rates`, and those of a `Renewal`,
    count as summable if the last doubling of the lag that is visible in 64 bits adds under 0.1%.

    Args:
        kernel: Takes the last few symbols, as a tuple of positions in the alphabet, oldest first.
            Returns the law of the next symbol, or None if it needs an older symbol too.
        alphabet: The labels in order, or their number.
        rates: Maps an array of lags k to upper bounds on beta_k. Without it the rates are read
            from the tree, and count as summable only if they vanish by `max_level`.
    """

    deep: VLMC
    initial: Any
    continuity: Continuity
    depth: int = eqx.field(static=True)

    def __init__(
        self,
        kernel: Callable[[Word], Any],
        alphabet: Any,
        rates: Callable[[np.ndarray], Any] | None = None,
    ) -> None:
        self.deep, self.depth = _follow(kernel, as_alphabet(alphabet))
        self.initial = self.deep.machine().initial
        self.continuity = _continuity(self.deep, self.depth // 2, rates)

    @property
    def alphabet(self) -> Alphabet:
        return self.deep.alphabet

    @property
    def max_level(self) -> int:
        return self.depth // 2

    def machine(self) -> Machine:
        nodes = self.deep.tree.nodes
        probs = self.deep.probs[nodes.row[nodes.states]]
        law = logs.log(self.initial)
        return Machine(law, nodes.next_state, probs, logs.log_laws(probs), nodes.height)

    def truncate(self, level: int) -> VLMC:
        return self.deep.truncate(self._checked(level))

    def true_tree(self, level: int | None = None) -> ContextTree:
        return self.deep.true_tree(self._checked(level))


def evaluate(name: str, function: Any, points: np.ndarray) -> np.ndarray:
    """A user's function at each point, in 64 bits whether it is written in NumPy or in JAX."""
    if not callable(function):
        raise ValueError(f"{name} must be a function of an array, not {function!r}.")
    with jax.ensure_compile_time_eval(), jax.enable_x64(True), np.errstate(all="ignore"):
        values = as_parameter(f"The value of {name}", function(points))
    if values.shape not in ((), points.shape):
        raise ValueError(f"{name} must return one number for each entry, not shape {values.shape}.")
    return np.broadcast_to(values, points.shape)


def _follow(kernel: Callable[[Word], Any], alphabet: Alphabet) -> tuple[VLMC, int]:
    """Grow the tree until its open ends are negligible. Returns that chain and the depth."""
    rows: dict[Word, Any] = {}
    pending: list[Word] = [()]
    depth = 0
    for depth in range(_MAX_DEPTH + 1):
        answers = {word: kernel(word) for word in pending}
        rows |= {word: row for word, row in answers.items() if row is not None}
        ends = [word for word in pending if word not in rows]
        if not ends:
            return _close(rows, ends, alphabet), max(2 * depth, MIN_DEPTH)
        if rows and depth >= MIN_DEPTH and depth.bit_count() == 1:
            chain = _close(rows, ends, alphabet)
            if chain.stationary_law()[len(rows) :].sum() <= NEGLIGIBLE:
                return chain, depth
        if len(rows) + len(ends) * len(alphabet) > _MAX_CONTEXTS:
            break
        pending = [(older, *word) for word in ends for older in range(len(alphabet))]
    raise ValueError(
        f"After {len(rows):,} contexts, down to depth {depth}, this kernel still asks for older "
        "symbols too often. Make it answer by some fixed depth, use Renewal for long runs, or "
        "subclass AbstractSource, which can sample any chain."
    )


def _close(rows: dict[Word, Any], ends: list[Word], alphabet: Alphabet) -> VLMC:
    """Give each open end the law of its nearest context, so that it adds no new memory."""
    below = {word[start:]: row for word, row in rows.items() for start in range(len(word) + 1)}
    borrowed = [next(below[w[i:]] for i in range(len(w) + 1) if w[i:] in below) for w in ends]
    return VLMC(ContextTree.from_words([*rows, *ends], alphabet), [*rows.values(), *borrowed])


def _continuity(deep: VLMC, level: int, rates: Callable[[np.ndarray], Any] | None) -> Continuity:
    alpha, seen = map(np.asarray, kernel_rates(deep))
    seen = np.pad(seen, (0, len(LAGS) - len(seen)))
    if rates is None:
        return Continuity(float(alpha), seen[:level], 0 if seen[level] < _NO_MEMORY else math.inf)
    given = evaluate("rates", rates, LAGS)
    wrong = ~(given >= seen - _NO_MEMORY)
    if wrong.any():
        k = int(wrong.argmax())
        raise ValueError(
            f"rates gives {given[k]:g} at lag {LAGS[k]:.0f}, but the kernel's rate there is at "
            f"least {seen[k]:g}. Give an upper bound on every beta_k."
        )
    given = np.minimum.accumulate(given)
    return Continuity.from_lags(float(alpha / (1 + given[level])), given, level)
