"""Ways to contaminate a sequence. Equation numbers are those of Garcia and Moreira."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base.checks import (
    AnyArray,
    as_parameter,
    as_scalar,
    as_size,
    check_key,
    check_kind,
    check_laws,
    check_table,
    is_traced,
)
from jaxvlmc.chains.array_chain import ArrayChain, on_host
from jaxvlmc.chains.blocks import AbstractSampler, pack, symbol_bits
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.alphabet import Alphabet, as_alphabet
from jaxvlmc.data.symbols import BREAK, as_symbols
from jaxvlmc.noise import observers
from jaxvlmc.noise.noise import AbstractNoise
from jaxvlmc.trees.tree import ContextTree


class AbstractReplacement(AbstractNoise):
    """With probability `eps`, a symbol is replaced by one of the same alphabet."""

    eps: eqx.AbstractVar[Float[AnyArray, ""]]

    def observed_alphabet(self, hidden: Alphabet) -> Alphabet:
        return hidden

    def block_size(self, chain: AbstractSource) -> int:
        return min(source.block_size for source in (chain, *self.drivers()))

    def _replace(self, x: Any, others: Any, key: jax.Array, num_symbols: int | None) -> jax.Array:
        """Eps is resolved to 2^-32. If it or a symbol is invalid, the result is a break."""
        check_key(key)
        eps = jax.lax.stop_gradient(jnp.asarray(self.eps))
        scaled = jnp.round(eps * 2.0**32)
        always = scaled >= 2.0**32
        threshold = jnp.where(always, 0, scaled).astype(jnp.uint32)
        hits = (jax.random.bits(key, jnp.shape(x), jnp.uint32) < threshold) | always
        valid = (eps >= 0) & (eps <= 1) & (others >= 0) & (num_symbols is None or x < num_symbols)
        return jnp.where(x < 0, x, jnp.where(valid, jnp.where(hits, others, x), BREAK))


class ZeroInflation(AbstractReplacement):
    """With probability eps, a symbol is replaced by `symbol` (equation 3.1)."""

    eps: Float[AnyArray, ""]
    symbol: int = eqx.field(static=True)

    def __init__(self, eps: Any, symbol: int = 0) -> None:
        self.eps = as_scalar("eps", eps, 0, 1)
        self.symbol = as_size("symbol (its position in the alphabet)", symbol)

    def __call__(self, x: Any, *, key: jax.Array) -> Int[jax.Array, " time"]:
        return self._replace(as_symbols(x, None), self.symbol, key, None)

    def emission(self) -> Float[AnyArray, "symbols symbols"]:
        return self.emission_on(max(2, self.symbol + 1))

    def emission_on(self, num_symbols: int) -> Float[AnyArray, "symbols symbols"]:
        identity = np.eye(num_symbols)
        return (1 - self.eps) * identity + self.eps * identity[self.symbol]

    def check_chain(self, chain: AbstractSource) -> None:
        if self.symbol >= chain.num_symbols:
            raise ValueError(
                f"The inflated symbol {self.symbol} is outside the alphabet "
                f"0..{chain.num_symbols - 1}."
            )

    def observe(self, hidden: AbstractSampler) -> AbstractSampler:
        pattern = pack([self.symbol] * hidden.block_size, symbol_bits(hidden.num_symbols))
        masks = observers.mask_table(self.eps, hidden.num_symbols, hidden.block_size)
        return observers.Overwrite(hidden, masks, np.array(pattern, np.uint32))


class Flip(AbstractReplacement):
    """With probability eps, a symbol becomes one of the others, each equally likely (5.1)."""

    eps: Float[AnyArray, ""]
    num_symbols: int = eqx.field(static=True)

    def __init__(self, eps: Any, num_symbols: int = 2) -> None:
        self.eps = as_scalar("eps", eps, 0, 1)
        self.num_symbols = as_size("num_symbols", num_symbols, 2)

    def __call__(self, x: Any, *, key: jax.Array) -> Int[jax.Array, " time"]:
        check_key(key)
        x, m = as_symbols(x, self.num_symbols), self.num_symbols
        hit_key, offset_key = jax.random.split(key)
        offsets = jax.random.randint(offset_key, x.shape, 1, m, jnp.int32)
        return self._replace(x, (x + offsets) % m, hit_key, m)

    def emission(self) -> Float[AnyArray, "symbols symbols"]:
        return self._mix(np.eye(self.num_symbols))

    def check_chain(self, chain: AbstractSource) -> None:
        if self.num_symbols != (m := chain.num_symbols):
            raise ValueError(
                f"This Flip acts on {self.num_symbols} symbols, but the chain has {m}. "
                f"Use Flip(eps, num_symbols={m})."
            )

    def observe(self, hidden: AbstractSampler) -> AbstractSampler:
        offsets = self._mix(np.eye(1, self.num_symbols))
        return observers.Shift(hidden, observers.block_table(offsets, hidden.block_size))

    def _mix(self, same: np.ndarray) -> AnyArray:
        return (1 - self.eps) * same + self.eps * ((1 - same) / (self.num_symbols - 1))


class Channel(AbstractNoise):
    """The hidden symbol x is observed as z with probability `matrix[x, z]`.

    Args:
        matrix: A row for each hidden symbol and a column for each observed one.
        alphabet: The observed labels. By default the chain's, if they are as many, or 0, 1, ... .
    """

    matrix: Float[AnyArray, "hidden observed"]
    labels: Alphabet | None = eqx.field(static=True, repr=False)

    def __init__(self, matrix: Any, alphabet: Any = None) -> None:
        self.matrix = as_parameter("matrix", matrix)
        self.labels = None if alphabet is None else as_alphabet(alphabet)
        if self.matrix.ndim != 2 or not self.matrix.size:
            raise ValueError(
                f"A channel needs a matrix, not an array of shape {self.matrix.shape}."
            )
        rows, columns = self.matrix.shape
        if self.labels is not None:
            as_size("With these columns, the number of labels", len(self.labels), columns, columns)
        cells = 2 ** (symbol_bits(rows) + symbol_bits(columns))
        check_table(cells, "This channel", "Use fewer symbols.")
        check_laws(self.matrix, lambda i: f"The probabilities in row {i} of the channel")

    def emission(self) -> Float[AnyArray, "hidden observed"]:
        return self.matrix

    def observed_alphabet(self, hidden: Alphabet) -> Alphabet:
        rows, columns = self.matrix.shape[-2:]
        return self.labels or (hidden if rows == columns else Alphabet.of_size(columns))

    def check_chain(self, chain: AbstractSource) -> None:
        if len(self.matrix) != chain.num_symbols:
            raise ValueError(
                f"The channel has {len(self.matrix)} rows, but the chain has {chain.num_symbols} "
                "symbols. Give it one row per symbol."
            )


class ProcessContamination(AbstractReplacement):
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
        check_key(key)
        x, m = as_symbols(x, self.contaminant.num_symbols), self.contaminant.num_symbols
        hit_key, sample_key = jax.random.split(key)
        return self._replace(x, self.contaminant.sample(len(x), key=sample_key), hit_key, m)

    def step(self, state: Any, symbol: Any, *, key: jax.Array) -> tuple[Any, Int[jax.Array, ""]]:
        hit_key, step_key = jax.random.split(key)
        own, y = self.contaminant.step(state[0], key=step_key)
        return (own,), self._replace(symbol, y, hit_key, self.contaminant.num_symbols)

    def drivers(self) -> tuple[AbstractSource, ...]:
        return (self.contaminant,)

    def emission(self) -> Float[AnyArray, "symbols symbols symbols"]:
        m = self.contaminant.num_symbols
        check_table(m**3, f"The law of a contaminant on {m:,} symbols", "Use fewer symbols.")
        return (1 - self.eps) * np.eye(m) + self.eps * np.eye(m)[:, None]

    def check_chain(self, chain: AbstractSource) -> None:
        _check_contaminant(self.contaminant, chain)

    def observe(self, hidden: AbstractSampler) -> AbstractSampler:
        masks = observers.mask_table(self.eps, hidden.num_symbols, hidden.block_size)
        return observers.Interleave(hidden, masks, self.contaminant.sampler(hidden.block_size))


class KernelMixture(AbstractNoise):
    """Each symbol follows (1 - eps) p_X + eps p_Y, both read on the observed past (3.8).

    This is not `ProcessContamination`: nothing is hidden, and the result is again a chain of
    finite memory. It changes a chain, so use it in `Contaminated` and not on a sequence.
    """

    eps: Float[AnyArray, ""]
    contaminant: VLMC

    def __init__(self, eps: Any, contaminant: VLMC | ArrayChain) -> None:
        self.eps = as_scalar("eps", eps, 0, 1)
        self.contaminant = on_host(contaminant)

    def __call__(self, x: Any, *, key: jax.Array) -> Int[jax.Array, " time"]:
        raise ValueError("KernelMixture changes a chain, not a sequence. Use it in Contaminated.")

    def step(self, state: Any, symbol: Any, *, key: jax.Array) -> tuple[Any, Int[jax.Array, ""]]:
        return state, symbol

    def mix(self, chain: VLMC) -> VLMC:
        """The observed chain, on the union of the two trees."""
        self.check_chain(chain)
        tree = ContextTree.from_inner(
            chain.tree.inner | self.contaminant.tree.inner, chain.alphabet
        )
        xp = jnp if is_traced(self, chain) else np
        own, other = (xp.asarray(c.on_tree(tree).probs) for c in (chain, self.contaminant))
        eps = xp.where((self.eps >= 0) & (self.eps <= 1), self.eps, np.nan)
        return VLMC(tree, (1 - eps) * own + eps * other)

    def emission(self) -> Float[AnyArray, "symbols symbols"]:
        return np.eye(self.contaminant.num_symbols)

    def carrier(self, chain: Any) -> AbstractSource:
        return self.mix(on_host(chain))

    def check_chain(self, chain: AbstractSource) -> None:
        _check_contaminant(self.contaminant, chain)
        if not isinstance(on_host(chain), VLMC):
            raise ValueError("KernelMixture mixes two kernels, so the chain must be a VLMC.")

    def observe(self, hidden: AbstractSampler) -> AbstractSampler:
        return hidden


def _check_contaminant(contaminant: AbstractSource, chain: AbstractSource) -> None:
    if contaminant.alphabet != chain.alphabet:
        raise ValueError(
            f"The contaminant's alphabet ({contaminant.alphabet}) must be the chain's "
            f"({chain.alphabet}), in the same order."
        )
