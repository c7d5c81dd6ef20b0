"""What a noise is: a table of probabilities, which independent sources may steer."""

import abc
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base.checks import (
    AnyArray,
    as_parameter,
    check_key,
    check_laws,
    check_table,
    is_traced,
    laws_or_nan,
)
from jaxvlmc.base.module import Module
from jaxvlmc.chains.blocks import AbstractSampler, symbol_bits
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.streams import Draw
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.symbols import BREAK, as_symbols
from jaxvlmc.machines.filter import Filter
from jaxvlmc.noise import observers


class AbstractNoise(Module):
    """A random map from a hidden sequence to an observed one. Negative entries pass unchanged.

    To make one, subclass this and define `emission`; for a noise with memory, `drivers` too.
    Sampling, the exact law, denoising, `fit_kernel` and `study` all follow from those. A field
    named `eps` is reported by `study` and can be trained by `fit_kernel`.
    """

    @abc.abstractmethod
    def emission(self) -> Float[AnyArray, "*drivers hidden observed"]:
        """`[y, ..., x, z]`: the probability of observing z for x, while each driver shows its y."""

    def drivers(self) -> tuple[AbstractSource, ...]:
        """Independent sources that run beside the chain, such as one that switches the noise on."""
        return ()

    def observed_alphabet(self, hidden: Alphabet) -> Alphabet:
        """The labels of the observed symbols: the hidden ones, if they are as many."""
        size = self.table(len(hidden)).shape[-1]
        return hidden if size == len(hidden) else Alphabet.of_size(size)

    def __call__(self, x: Any, *, key: jax.Array) -> Int[jax.Array, " time"]:
        """Contaminate a whole sequence."""
        check_key(key)
        x, drivers = as_symbols(x, np.shape(self.emission())[-2]), enumerate(self.drivers(), 1)
        shown = [source.sample(len(x), key=jax.random.fold_in(key, i)) for i, source in drivers]
        return self._draw([*shown, jnp.asarray(x)], key)

    def init(self, *, key: jax.Array) -> Any:
        """The noise's own state before the first symbol."""
        drivers = enumerate(self.drivers())
        return tuple(source.init(key=jax.random.fold_in(key, i)) for i, source in drivers)

    def step(self, state: Any, symbol: Any, *, key: jax.Array) -> tuple[Any, Int[jax.Array, ""]]:
        """The next state and the observed symbol."""
        if not self.drivers():
            return state, self(jnp.asarray(symbol)[None], key=key)[0]
        drivers = enumerate(zip(self.drivers(), state, strict=True), 1)
        moved = [source.step(own, key=jax.random.fold_in(key, i)) for i, (source, own) in drivers]
        state, shown = zip(*moved, strict=True)
        return state, self._draw([jnp.asarray(each)[None] for each in (*shown, symbol)], key)[0]

    # What `Contaminated` asks of a noise. Those with a faster way replace these.

    def emission_on(self, num_symbols: int) -> AnyArray:
        """`emission` for a hidden alphabet of this size, if the noise adapts to it."""
        return self.emission()

    def table(self, num_symbols: int) -> AnyArray:
        """The emission, checked; or under a trace, NaN if it holds no laws."""
        table = as_parameter("The emission", self.emission_on(num_symbols))
        sizes = (*(source.num_symbols for source in self.drivers()), num_symbols)
        if table.shape[:-1] != sizes:
            raise ValueError(
                f"This {type(self).__name__} has a table of shape {table.shape}, but the chain has "
                f"{num_symbols} symbols. It needs a row for each, so a shape that begins {sizes}."
            )
        rows = table.reshape(-1, table.shape[-1])
        check_laws(rows, lambda i: f"The probabilities in row {i} of the emission")
        return laws_or_nan(table) if is_traced(table) else table

    def check_chain(self, chain: AbstractSource) -> None:
        """Refuse a chain to which this noise does not apply."""
        self.table(chain.num_symbols)

    def carrier(self, chain: AbstractSource) -> AbstractSource:
        """The source whose symbols enter the noise."""
        return chain

    def block_size(self, chain: AbstractSource) -> int:
        """The most symbols that `observe` can contaminate at once."""
        return (
            chain.block_size
            if self.table(chain.num_symbols).shape == (chain.num_symbols,) * 2
            else 1
        )

    def observe(self, hidden: AbstractSampler) -> AbstractSampler:
        """The sampler of the observed process."""
        table = self.table(hidden.num_symbols)
        if table.shape == (hidden.num_symbols,) * 2:
            return observers.Transmit(hidden, observers.block_table(table, hidden.block_size))
        sources = (*(source.sampler(1) for source in self.drivers()), hidden)
        return observers.Steered(sources, _alias_table(table), table.shape[-1])

    def as_filter(self, hidden: Filter, from_start: bool) -> Filter:
        """The filter of the observed process."""
        drivers = [source.as_filter(from_start) for source in self.drivers()]
        return hidden.through(self.table(hidden.num_symbols), drivers)

    def _draw(self, inputs: list[jax.Array], key: jax.Array) -> jax.Array:
        """The observed symbols, from those of the drivers and then the hidden ones."""
        x, table = inputs[-1], self.table(np.shape(self.emission())[-2])
        alias, words = _alias_table(table), jax.random.bits(key, (len(x), 2), jnp.uint32)
        rows = jnp.ravel_multi_index(inputs, table.shape[:-1], mode="clip").astype(jnp.uint32)
        z = alias.draw(rows * alias.buckets, Draw(words[:, 0], words[:, 1])).astype(jnp.int32)
        valid = alias.valid & (x < table.shape[-2]) & (jnp.stack(inputs) >= 0).all(axis=0)
        return jnp.where(x < 0, x, jnp.where(valid, z, BREAK))


def _alias_table(table: AnyArray) -> observers.AliasTable:
    rows = table.reshape(-1, table.shape[-1])
    check_table(len(rows) << symbol_bits(rows.shape[1]), "This noise", "Use fewer symbols.")
    return observers.row_table(rows)
