"""A chain whose tree is array data too, so that chains on different trees stack under `vmap`."""

import functools
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base import logs
from jaxvlmc.base.branch import branch, compiled_if_traced, one_at_a_time
from jaxvlmc.base.checks import MAX_LENGTH, AnyArray, as_size, check_key, check_kind, is_traced
from jaxvlmc.base.scan import repeat
from jaxvlmc.base.text import abridge
from jaxvlmc.chains.array_machine import States, laws_of_nodes
from jaxvlmc.chains.blocks import draw_sample
from jaxvlmc.chains.descent import DescentSampler
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.chains.streams import Draw
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.symbols import BREAK, as_symbols
from jaxvlmc.machines.filter import Filter
from jaxvlmc.machines.inference import Wanted
from jaxvlmc.machines.observations import Observations
from jaxvlmc.machines.shortcut import from_log_laws, look_up_or_filter
from jaxvlmc.trees.arrays import ArrayTree
from jaxvlmc.trees.tree import ContextTree


class ArrayChain(AbstractSource):
    """What `random_chain` gives, and `Estimate.model` under a trace. It has a `VLMC`'s methods.

    Sampling and scoring descend the tree, and cost about as much at any depth. If the tree does
    not fit its capacity, `status` says so, numbers are NaN and symbols are breaks.

    Holes, noise and the stationary law need a state machine, which splits every stretch of a split
    node, and costs by its capacity. Under a trace it has room for 2^17 / m^2 splits, or the tree's
    own room if that is more. Beyond that, they are NaN, and `states().closed.status` says why.

    Attributes:
        nodes: The tree.
        log_probs: A row for each context, and then rows that are not used.
        stationary: Whether a record starts in the stationary law, or else after a run of symbol 0.
    """

    nodes: ArrayTree
    log_probs: Float[AnyArray, "*batch contexts symbols"]
    stationary: bool = eqx.field(static=True, default=True)

    @classmethod
    def of(
        cls, chain: VLMC, capacity: int | None = None, max_depth: int | None = None
    ) -> "ArrayChain":
        """A `VLMC` with room for `capacity` splits, by default its own."""
        nodes, table = ArrayTree.of(chain.tree, capacity, max_depth), chain.tree.nodes
        rows = [table.row[table.longest_suffix(word)] for word in nodes.to_context_tree().words]
        return cls(nodes, chain.log_probs[np.pad(rows, (0, nodes.max_contexts - len(rows)))])

    @classmethod
    def stack(cls, chains: Sequence[VLMC]) -> "ArrayChain":
        """Chains on one alphabet and any trees, as a batch for `vmap`."""
        for chain in chains:
            check_kind("Each chain", chain, VLMC, "a VLMC")
        if len({chain.alphabet for chain in chains}) != 1:
            raise ValueError("Give one or more chains, all with the same alphabet.")
        room = max(len(c.tree.inner) for c in chains), max(c.tree.height for c in chains)
        return jax.tree.map(lambda *parts: jnp.stack(parts), *(cls.of(c, *room) for c in chains))

    def to_vlmc(self) -> VLMC:
        """One concrete chain as a `VLMC`, which is stationary."""
        tree = self.nodes.to_context_tree()
        return VLMC.from_logits(tree, self.log_probs[: len(tree)])

    @property
    def alphabet(self) -> Alphabet:
        return self.nodes.alphabet

    @property
    def tree(self) -> ContextTree | ArrayTree:
        """A `ContextTree`; or under a trace, and for a batch, an `ArrayTree`."""
        return self.nodes.concrete_or_self()

    @property
    def probs(self) -> Float[AnyArray, "*batch contexts symbols"]:
        """A row for each context of `tree`. With an `ArrayTree`, unused rows follow."""
        return self.to_vlmc().probs if self._is_one() else logs.exp(self.log_probs)

    @property
    def status(self) -> Int[AnyArray, "*batch"]:
        """`Status.TOO_LARGE` if the tree does not fit, and otherwise `Status.OK`."""
        return self.nodes.status

    def __getitem__(self, index: Any) -> "ArrayChain":
        """Part of a batch."""
        if self.log_probs.ndim == 2:
            raise TypeError("This is one chain, not a batch.")
        return jax.tree.map(lambda leaf: leaf[index], self)

    def __str__(self) -> str:
        return str(self.to_vlmc()) if self._is_one() and self.nodes.fits else repr(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(abridge(str(self)))

    # Sampling

    def sampler(self, block_size: int = 1, past: Any = None) -> DescentSampler:
        depth, past = self.nodes.max_depth, self._checked(past)
        xp = jnp if is_traced(past) else np
        recent = xp.pad(past, (depth, 0), constant_values=BREAK)[len(past) :]
        if not self.stationary:
            recent = xp.where(xp.cumsum(recent[::-1] == BREAK)[::-1] > 0, 0, recent)
        return _sampler(self, past, recent, _any(recent < 0))

    def init(self, *, key: jax.Array, past: Any = None) -> Int[jax.Array, " depth"]:
        """The state before the first symbol: the last `max_depth` symbols."""
        sampler = self.sampler(past=past)
        return jnp.where(sampler.valid, sampler.first_past(key), BREAK)

    def step(
        self, state: Int[jax.Array, " depth"], *, key: jax.Array
    ) -> tuple[Int[jax.Array, " depth"], Int[jax.Array, ""]]:
        """The next state and symbol, in the order that `lax.scan` expects."""
        draw = Draw(*jax.random.bits(key, (2,), jnp.uint32))
        sampler = DescentSampler(self.nodes, self.log_probs, state)
        symbol = sampler.step(sampler.packed(state), [draw])[1].astype(jnp.int32)
        symbol = jnp.where((state >= 0).all(), symbol, BREAK)
        return jnp.append(state, symbol)[1:], symbol

    def sample(
        self, length: int | float, *, key: jax.Array, past: Any = None
    ) -> Int[jax.Array, " length"]:
        """The `length` symbols that follow `past`. For one key, a shorter sample is a prefix."""
        length = as_size("length", length, 0, MAX_LENGTH)
        check_key(key)
        sampler = self.sampler(past=past)
        if not is_traced(sampler, key):
            return draw_sample(sampler, length, key)
        # Side by side on a CPU, every sample would wait for the deepest context of the batch.
        return one_at_a_time(draw_sample)(jax.lax.stop_gradient(sampler), length, key)

    # Inference

    def states(self) -> States:
        """The tables of the state machine."""
        self._checked(None)
        return States.of(self.nodes, self.log_probs)

    def as_filter(self, from_start: bool = False) -> Filter:
        if self._is_one():
            chain, zeros = self.to_vlmc(), np.zeros(self.nodes.max_depth, np.int32)
            if self.stationary:
                return chain.as_filter(from_start)
            return Filter.noiseless(chain.machine(zeros))
        states = self.states()
        if from_start and self.stationary:
            return Filter.noiseless(states.from_start())
        return Filter.noiseless(states.machine(self._log_initial(states)))

    def _given(self, past: Any) -> tuple[Filter, AnyArray]:
        if past is None:
            return super()._given(None)
        if self._is_one() and self.stationary:
            return self.to_vlmc()._given(past)
        states = self.states()
        hidden = Filter.noiseless(states.machine(self._log_initial(states)))
        return hidden, self._belief(states, self._checked(past))

    def infer(self, wanted: Wanted, seen: Observations, past: Any) -> jax.Array:
        known, filtered = self._checked(past), functools.partial(super().infer, wanted, seen, past)

        def look_up(whole: AnyArray) -> jax.Array:
            return from_log_laws(wanted, self._laws(whole)[len(known) : -1], seen.values)

        return look_up_or_filter(seen, known, look_up, filtered)

    @compiled_if_traced
    def _laws(self, x: Int[AnyArray, " time"]) -> Float[AnyArray, "time+1 symbols"]:
        xp, tree = jnp if is_traced(self, x) else np, self.nodes
        nodes = tree.locate(x, self._fill)
        context = xp.asarray(tree.codes).take(nodes, mode="clip")
        own = xp.asarray(self.log_probs, float)[xp.maximum(context, 0)]

        def averaged() -> AnyArray:
            return laws_of_nodes(tree, self._log_law_of_contexts(), self.log_probs)[nodes]

        rows = branch(self.stationary and (context < 0).any(), averaged, lambda: own)
        return xp.where(tree.fits & (x < self.num_symbols).all(), rows, np.nan)

    # The stationary chain

    def stationary_law(self) -> Float[AnyArray, " contexts"]:
        """How often each context is the one in use, in the long run."""
        if self._is_one():
            return self.to_vlmc().stationary_law()
        return logs.exp(self._log_law_of_contexts())

    def entropy_rate(self) -> Float[AnyArray, ""]:
        """The entropy per symbol, in nats."""
        if self._is_one():
            return self.to_vlmc().entropy_rate()
        finite = jnp.where(self.log_probs == -np.inf, 0, self.log_probs)
        return -(self.stationary_law()[:, None] * logs.exp(self.log_probs) * finite).sum()

    # Other forms. Only `true_tree` works under a trace.

    def true_tree(self, level: int | None = None) -> ContextTree | ArrayTree:  # pyright: ignore[reportIncompatibleMethodOverride]
        """The minimal tree: a node is split only if the laws below it differ."""
        if self._is_one():
            return self.to_vlmc().true_tree(level)
        tree = _minimal(self.nodes, self.log_probs)
        return tree if level is None else tree.truncate(level)

    def to_dict(self) -> dict[str, list[float]]:
        return self.to_vlmc().to_dict()

    def on_tree(self, tree: ContextTree) -> VLMC:
        return self.to_vlmc().on_tree(tree)

    def truncate(self, level: int) -> VLMC:
        return self.to_vlmc().truncate(level)

    @property
    def _fill(self) -> int:
        return BREAK if self.stationary else 0

    def _is_one(self) -> bool:
        return not is_traced(self) and self.log_probs.ndim == 2

    def _checked(self, past: Any) -> AnyArray:
        if self.log_probs.ndim != 2:
            raise ValueError("This is a batch of chains. Use jax.vmap, or take one: `chains[0]`.")
        return as_symbols([] if past is None else past, self.num_symbols, "The past")

    def _log_initial(self, states: States) -> jax.Array:
        if self.stationary:
            return states.log_stationary_law()
        return states.certain(states.closed.locate(np.zeros(0, np.int32), 0)[0])

    def _belief(self, states: States, past: AnyArray) -> jax.Array:
        """The log-law of the state after a past. It is one state, unless the past ends early."""
        node = states.closed.locate(past, self._fill)[-1]

        def filtered() -> jax.Array:
            hidden = Filter.noiseless(states.machine(self._log_initial(states)))
            return hidden.init(past if len(past) else None)

        belief = branch(
            jnp.asarray(states.closed.split)[node], filtered, lambda: states.certain(node)
        )
        return jnp.where((past < self.num_symbols).all() & states.closed.fits, belief, np.nan)

    def _log_law_of_contexts(self) -> AnyArray:
        states, size = self.states(), len(self.log_probs)
        return logs.segment_total(states.log_stationary_law(), segments=states.context, size=size)


def on_host(source: Any) -> Any:
    """The same source with each concrete `ArrayChain` in it as a `VLMC`."""

    def is_one(part: Any) -> bool:
        return isinstance(part, ArrayChain) and part._is_one()

    if not any(map(is_one, jax.tree.leaves(source, is_leaf=is_one))):
        return source
    return jax.tree.map(lambda p: p.to_vlmc() if is_one(p) else p, source, is_leaf=is_one)


def _any(flags: AnyArray) -> Any:
    return flags.any() if is_traced(flags) else bool(flags.any())


@eqx.filter_jit
def _sampler(chain: ArrayChain, past: AnyArray, recent: AnyArray, unknown: Any) -> DescentSampler:
    if unknown is False:
        return DescentSampler(chain.nodes, chain.log_probs, recent)

    def endings() -> tuple[ArrayTree, jax.Array]:
        states = chain.states()
        return states.closed, chain._belief(states, past)

    def nothing() -> Any:
        return jax.tree.map(jnp.zeros_like, jax.eval_shape(endings))

    return DescentSampler(chain.nodes, chain.log_probs, recent, branch(unknown, endings, nothing))


@jax.jit
def _minimal(tree: ArrayTree, log_probs: jax.Array) -> ArrayTree:
    m, codes = tree.num_symbols, jnp.asarray(tree.codes)
    if not tree.capacity:
        return tree
    family = jnp.maximum(-codes - 1, 0) // m

    def rise(_: Any, carry: tuple[Any, Any]) -> tuple[Any, Any]:
        rows, differs = carry
        children = rows[1:].reshape(-1, m, m)
        mixed = (children != children[:, :1]).any(axis=2) | differs[1:].reshape(-1, m)
        rows = jnp.where(tree.split[:, None], children[family, 0], rows)
        return rows, tree.split & mixed.any(axis=1)[family]

    start = (log_probs[jnp.maximum(codes, 0)], jnp.zeros(len(codes), bool))
    return tree.pruned(repeat(rise, start, tree.max_depth, jnp)[1])
