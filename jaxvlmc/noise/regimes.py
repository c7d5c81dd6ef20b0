"""Ways to contaminate a sequence. Equation numbers are those of Garcia and Moreira."""

import abc
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int

from jaxvlmc.base.checks import (
    AnyArray,
    as_parameter,
    as_scalar,
    as_size,
    check_kind,
    check_laws,
    check_table,
    is_traced,
)
from jaxvlmc.base.module import Module
from jaxvlmc.chains.blocks import AbstractSampler, pack, symbol_bits
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.streams import Draw
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.symbols import as_symbols
from jaxvlmc.machines.machine import draw_index
from jaxvlmc.noise import blocks
from jaxvlmc.trees.tree import ContextTree


class AbstractNoise(Module):
    """A random map from a hidden sequence to an observed one. Gaps stay gaps."""

    @abc.abstractmethod
    def __call__(self, x: Any, *, key: jax.Array) -> Int[jax.Array, " time"]:
        """Contaminate a whole sequence."""

    @abc.abstractmethod
    def init(self, *, key: jax.Array) -> Any:
        """The noise's own state before the first symbol."""

    @abc.abstractmethod
    def step(self, state: Any, symbol: Any, *, key: jax.Array) -> tuple[Any, Int[jax.Array, ""]]:
        """The next state and the observed symbol."""

    @abc.abstractmethod
    def check_alphabet(self, alphabet: Alphabet) -> None:
        """Refuse a hidden alphabet to which this noise does not apply."""

    @abc.abstractmethod
    def observe(self, hidden: AbstractSampler) -> AbstractSampler:
        """The sampler of the observed process."""


class AbstractChannel(AbstractNoise):
    """A noise that treats each symbol independently."""

    @abc.abstractmethod
    def transition(self, num_symbols: int) -> Float[AnyArray, "symbols symbols"]:
        """Q[x, z], the probability of observing z when the hidden symbol is x."""

    def init(self, *, key: jax.Array) -> None:
        return None

    def step(self, state: None, symbol: Any, *, key: jax.Array) -> tuple[None, Int[jax.Array, ""]]:
        return None, self(jnp.asarray(symbol)[None], key=key)[0]


class ZeroInflation(AbstractChannel):
    """With probability eps, a symbol is replaced by `symbol` (equation 3.1)."""

    eps: Float[AnyArray, ""]
    symbol: int = eqx.field(static=True)

    def __init__(self, eps: Any, symbol: int = 0) -> None:
        self.eps = as_scalar("eps", eps, 0, 1)
        self.symbol = as_size("symbol (its position in the alphabet)", symbol)

    def __call__(self, x: Any, *, key: jax.Array) -> Int[jax.Array, " time"]:
        x = jnp.asarray(as_symbols(x, None))
        return jnp.where(_hits(self.eps, x, key), self.symbol, x)

    def transition(self, num_symbols: int) -> Float[AnyArray, "symbols symbols"]:
        identity = np.eye(num_symbols)
        return (1 - self.eps) * identity + self.eps * identity[self.symbol]

    def check_alphabet(self, alphabet: Alphabet) -> None:
        if self.symbol >= len(alphabet):
            raise ValueError(
                f"The inflated symbol {self.symbol} is outside the alphabet 0..{len(alphabet) - 1}."
            )

    def observe(self, hidden: AbstractSampler) -> AbstractSampler:
        pattern = pack([self.symbol] * hidden.block_size, symbol_bits(hidden.num_symbols))
        masks = blocks.mask_table(self.eps, hidden.num_symbols, hidden.block_size)
        return blocks.Overwrite(hidden, masks, jnp.uint32(pattern))


class Flip(AbstractChannel):
    """With probability eps, a symbol becomes one of the others, each equally likely (5.1)."""

    eps: Float[AnyArray, ""]
    num_symbols: int = eqx.field(static=True)

    def __init__(self, eps: Any, num_symbols: int = 2) -> None:
        self.eps = as_scalar("eps", eps, 0, 1)
        self.num_symbols = as_size("num_symbols", num_symbols, 2)

    def __call__(self, x: Any, *, key: jax.Array) -> Int[jax.Array, " time"]:
        x = jnp.asarray(as_symbols(x, self.num_symbols))
        hit_key, offset_key = jax.random.split(key)
        offsets = jax.random.randint(offset_key, x.shape, 1, self.num_symbols, jnp.int32)
        return jnp.where(_hits(self.eps, x, hit_key), (x + offsets) % self.num_symbols, x)

    def transition(self, num_symbols: int) -> Float[AnyArray, "symbols symbols"]:
        return self._mix(np.eye(self.num_symbols))

    def check_alphabet(self, alphabet: Alphabet) -> None:
        if self.num_symbols != len(alphabet):
            raise ValueError(
                f"This Flip acts on {self.num_symbols} symbols, but the chain has {len(alphabet)}. "
                f"Use Flip(eps, num_symbols={len(alphabet)})."
            )

    def observe(self, hidden: AbstractSampler) -> AbstractSampler:
        offsets = self._mix(np.eye(1, self.num_symbols))
        return blocks.Shift(hidden, blocks.block_table(offsets, hidden.block_size))

    def _mix(self, same: np.ndarray) -> AnyArray:
        return (1 - self.eps) * same + self.eps * ((1 - same) / (self.num_symbols - 1))


class Channel(AbstractChannel):
    """The hidden symbol x is observed as z with probability `matrix[x, z]`."""

    matrix: Float[AnyArray, "symbols symbols"]

    def __init__(self, matrix: Any) -> None:
        self.matrix = as_parameter("matrix", matrix)
        shape = self.matrix.shape
        if len(shape) != 2 or shape[0] != shape[1]:
            raise ValueError(f"A channel needs a square matrix, not one of shape {shape}.")
        check_table(4 ** symbol_bits(shape[0]), "This channel", "Use fewer symbols.")
        check_laws(self.matrix, lambda i: f"The probabilities in row {i} of the channel")

    def __call__(self, x: Any, *, key: jax.Array) -> Int[jax.Array, " time"]:
        x, table = as_symbols(x, len(self.matrix)), blocks.block_table(self.matrix, 1)
        words = jax.random.bits(key, (len(x), 2), jnp.uint32)
        rows = jnp.clip(x, 0, len(self.matrix) - 1).astype(jnp.uint32)
        z = table.draw(rows * table.buckets, Draw(words[:, 0], words[:, 1]))
        return jnp.where(x < 0, x, z.astype(jnp.int32))

    def transition(self, num_symbols: int) -> Float[AnyArray, "symbols symbols"]:
        return self.matrix

    def check_alphabet(self, alphabet: Alphabet) -> None:
        if len(self.matrix) != len(alphabet):
            raise ValueError(
                f"The channel has {len(self.matrix)} rows, but the chain has {len(alphabet)} "
                "symbols. Give it one row and one column per symbol."
            )

    def observe(self, hidden: AbstractSampler) -> AbstractSampler:
        return blocks.Transmit(hidden, blocks.block_table(self.matrix, hidden.block_size))


class ProcessContamination(AbstractNoise):
    """With probability eps, a symbol is replaced by that of an independent chain (3.5).

    The contaminant runs on its own past, whether or not it is seen.
    """

    eps: Float[AnyArray, ""]
    contaminant: AbstractSource

    def __init__(self, eps: Any, contaminant: AbstractSource) -> None:
        check_kind("contaminant", contaminant, AbstractSource, "a chain, such as a VLMC")
        self.eps = as_scalar("eps", eps, 0, 1)
        self.contaminant = contaminant

    def __call__(self, x: Any, *, key: jax.Array) -> Int[jax.Array, " time"]:
        x = jnp.asarray(as_symbols(x, self.contaminant.num_symbols))
        hit_key, sample_key = jax.random.split(key)
        y = self.contaminant.sample(len(x), key=sample_key)
        return jnp.where(_hits(self.eps, x, hit_key), y, x)

    def init(self, *, key: jax.Array) -> Any:
        return self.contaminant.init(key=key)

    def step(self, state: Any, symbol: Any, *, key: jax.Array) -> tuple[Any, Int[jax.Array, ""]]:
        hit_key, step_key = jax.random.split(key)
        state, y = self.contaminant.step(state, key=step_key)
        hit = draw_index(jnp.stack([1 - self.eps, self.eps]), hit_key) == 1
        return state, jnp.where(hit & (symbol >= 0), y, symbol)

    def check_alphabet(self, alphabet: Alphabet) -> None:
        _check_contaminant(self.contaminant, alphabet)

    def observe(self, hidden: AbstractSampler) -> AbstractSampler:
        masks = blocks.mask_table(self.eps, hidden.num_symbols, hidden.block_size)
        return blocks.Interleave(hidden, masks, self.contaminant.sampler(hidden.block_size))


class KernelMixture(eqx.Module):
    """Each symbol follows (1 - eps) p_X + eps p_Y, both read on the observed past (3.8).

    This is not `ProcessContamination`: nothing is hidden, and the result is again a chain of
    finite memory. It changes a chain, so use it in `Contaminated` and not on a sequence.
    """

    eps: Float[AnyArray, ""]
    contaminant: VLMC

    def __init__(self, eps: Any, contaminant: VLMC) -> None:
        self.eps = as_scalar("eps", eps, 0, 1)
        self.contaminant = contaminant

    def mix(self, chain: VLMC) -> VLMC:
        """The observed chain, on the union of the two trees."""
        self.check_alphabet(chain.alphabet)
        tree = ContextTree.from_inner(
            chain.tree.inner | self.contaminant.tree.inner, chain.alphabet
        )
        xp = jnp if is_traced(self, chain) else np
        own, other = (xp.asarray(c.on_tree(tree).probs) for c in (chain, self.contaminant))
        eps = xp.asarray(self.eps)
        return VLMC(tree, (1 - eps) * own + eps * other)

    def check_alphabet(self, alphabet: Alphabet) -> None:
        _check_contaminant(self.contaminant, alphabet)


def _check_contaminant(contaminant: AbstractSource, alphabet: Alphabet) -> None:
    if contaminant.alphabet != alphabet:
        raise ValueError(
            f"The contaminant's alphabet ({contaminant.alphabet}) must be the chain's "
            f"({alphabet}), in the same order."
        )


def _hits(eps: AnyArray, x: jax.Array, key: jax.Array) -> Bool[jax.Array, " time"]:
    """Mark each symbol that is no gap with probability eps, resolved to 2^-32."""
    scaled = jnp.round(jax.lax.stop_gradient(jnp.asarray(eps)) * 2.0**32)
    always = scaled >= 2.0**32
    threshold = jnp.where(always, 0, scaled).astype(jnp.uint32)
    return ((jax.random.bits(key, x.shape, jnp.uint32) < threshold) | always) & (x >= 0)
