"""Variable-length Markov chains."""

from collections.abc import Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base import logs
from jaxvlmc.base.branch import compiled_if_traced
from jaxvlmc.base.checks import (
    MAX_LENGTH,
    AnyArray,
    as_parameter,
    as_size,
    check_kind,
    check_laws,
    is_traced,
    laws_or_nan,
)
from jaxvlmc.base.extremes import largest
from jaxvlmc.base.text import abridge
from jaxvlmc.chains.blocks import MachineSampler, draw_sample, largest_block
from jaxvlmc.chains.direct import Direct
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.data.alphabet import Alphabet, label_of
from jaxvlmc.data.symbols import as_symbols
from jaxvlmc.machines.filter import Filter
from jaxvlmc.machines.inference import Wanted
from jaxvlmc.machines.machine import Machine, draw_index
from jaxvlmc.machines.observations import Observations
from jaxvlmc.machines.stationary import log_stationary_law
from jaxvlmc.trees import lookup
from jaxvlmc.trees.tree import ContextTree, labels_in

_NOT_UNIQUE = (
    "This chain has no unique stationary law: it can be trapped in more than one set of states. "
    "Start it from a given past, with `past=`, or make its zero probabilities positive."
)
_SAME_ROW = 1e-12
_TINY = 1e-30


class VLMC(AbstractSource):
    """A chain whose next symbol has the law `probs[i]` when the past ends in context i of `tree`.

    Without a `past`, every method takes the chain to be stationary. `AbstractSource` describes
    the observations that they take, and has `forecast`, `denoise` and the other inferences.
    """

    tree: ContextTree
    probs: Float[AnyArray, "contexts symbols"]
    tiny_logs: Float[AnyArray, "contexts symbols"] = eqx.field(
        repr=False, metadata={"derived": True}
    )
    # The logarithms of the probabilities that 32 bits could lose, and 0 elsewhere.

    def __init__(self, tree: ContextTree, probs: Any) -> None:
        check_kind("tree", tree, ContextTree, "a ContextTree (or use VLMC.from_dict)")
        self.tree = tree
        self.probs = as_parameter("probs", probs)
        if self.probs.shape != (len(tree), tree.num_symbols):
            raise ValueError(
                f"probs needs one row per context and one column per symbol, so shape "
                f"{(len(tree), tree.num_symbols)}, but it has shape {self.probs.shape}."
            )
        written = tree.alphabet.format
        check_laws(self.probs, lambda i: f"The probabilities after {written(tree.words[i])!r}")
        self.tiny_logs = np.zeros(self.probs.shape)
        if not is_traced(self.probs):
            np.log(self.probs, out=self.tiny_logs, where=(self.probs > 0) & (self.probs < _TINY))

    @classmethod
    def from_dict(cls, kernel: Mapping[Any, Any], alphabet: Any = None) -> "VLMC":
        """A chain from `{context: probabilities}`, contexts written oldest symbol first.

        The alphabet defaults to 0, 1, ..., or to the contexts' own labels, sorted.
        """
        sizes = {as_parameter("A row of probabilities", row).shape for row in kernel.values()}
        if len(sizes) != 1 or len(shape := sizes.pop()) != 1:
            raise ValueError("Give one or more contexts, each with one probability per symbol.")
        if alphabet is None:
            seen = {label_of(label) for label in labels_in(kernel)}
            numbered = seen <= set(Alphabet.of_size(shape[0])) or len(seen) != shape[0]
            alphabet = shape[0] if numbered else Alphabet.infer(seen)
        return cls(ContextTree(kernel, alphabet), list(kernel.values()))

    @classmethod
    def from_logits(cls, tree: ContextTree, logits: Any) -> "VLMC":
        """A chain from unnormalised log-probabilities. Minus infinity forbids a transition."""
        logits = as_parameter("logits", logits)
        xp = jnp if is_traced(logits) else np
        logits = logits - largest(logits)[..., None]
        totals = xp.exp(logits).sum(axis=-1, keepdims=True)
        chain = cls(tree, xp.exp(logits) / totals)
        tiny = xp.where((chain.probs < _TINY) & (logits > -np.inf), logits - xp.log(totals), 0)
        return eqx.tree_at(lambda chain: chain.tiny_logs, chain, tiny)

    @property
    def alphabet(self) -> Alphabet:
        return self.tree.alphabet

    @property
    def log_probs(self) -> Float[AnyArray, "contexts symbols"]:
        """The logarithms of `probs`, which stay finite where those underflow."""
        xp = jnp if is_traced(self) else np
        probs = laws_or_nan(self.probs) if xp is jnp else np.asarray(self.probs, np.float64)
        tiny = (probs < _TINY) & (self.tiny_logs < 0)
        return xp.where(tiny, self.tiny_logs, logs.log_laws(probs))

    def to_dict(self) -> dict[str, list[float]]:
        """The kernel in the form that `from_dict` takes."""
        return dict(
            zip(map(self.alphabet.format, self.tree.words), self.probs.tolist(), strict=True)
        )

    def __str__(self) -> str:
        if is_traced(self) or self.probs.ndim != 2:
            return repr(self)
        rows = ([f"{p:.4g}" for p in row] for row in self.probs.tolist())
        cells = dict(zip(self.tree.words, rows, strict=True))
        return self.tree.draw([f"P({label})" for label in self.alphabet], cells)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(abridge(str(self)))

    # Sampling

    def machine(self, past: Any = None) -> Machine:
        """The chain as a state machine that starts after `past`, or in the stationary law."""
        if past is None:
            return self._direct(needs_law=True).machine
        direct = self._direct()
        return direct.machine.starting_in(_require(direct.belief(self._settled(past))))

    def init(self, *, key: jax.Array, past: Any = None) -> Int[jax.Array, ""]:
        """The state before the first symbol."""
        return draw_index(self.machine(past).initial, key)

    def step(
        self, state: Int[jax.Array, ""], *, key: jax.Array
    ) -> tuple[Int[jax.Array, ""], Int[jax.Array, ""]]:
        """The next state and symbol, in the order that `lax.scan` expects."""
        return self._machine().step(state, key)

    @property
    def block_size(self) -> int:
        return largest_block(len(self.tree.nodes.states), self.num_symbols)

    def sampler(self, block_size: int) -> MachineSampler:
        return MachineSampler.build(self.machine(), block_size)

    def sample(
        self, length: int | float, *, key: jax.Array, past: Any = None
    ) -> Int[jax.Array, " length"]:
        """The `length` symbols that follow `past`, or a stationary sample.

        For one key, a shorter sample is a prefix of a longer one.
        """
        length = as_size("length", length, 0, MAX_LENGTH)
        return draw_sample(MachineSampler.build(self.machine(past), self.block_size), length, key)

    # Inference

    def as_filter(self, from_start: bool = False) -> Filter:
        machine = self.machine()
        return Filter.noiseless(
            Direct(self.tree.nodes, machine).from_start() if from_start else machine
        )

    def log_prob(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, x: Any = None, past: Any = None, *, log_likelihoods: Any = None, breaks: Any = None
    ) -> Float[jax.Array, ""]:
        """The natural logarithm of the probability of `x`; minus infinity if it is impossible."""
        return super().log_prob(x, past, log_likelihoods=log_likelihoods, breaks=breaks)

    def predict_proba(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, x: Any = None, past: Any = None, *, log_likelihoods: Any = None, breaks: Any = None
    ) -> Float[jax.Array, "time symbols"]:
        """Row t is the law of `x[t]` given `x[:t]`."""
        return super().predict_proba(x, past, log_likelihoods=log_likelihoods, breaks=breaks)

    def _given(self, past: Any) -> tuple[Filter, AnyArray]:
        direct = self._direct()
        past = None if past is None else as_symbols(past, self.num_symbols, "The past")
        return Filter.noiseless(direct.machine), _require(direct.belief(past))

    def infer(self, wanted: Wanted, seen: Observations, past: Any) -> jax.Array:
        found = self._direct(past is None).infer(wanted, seen, self._settled(past))
        if wanted != "laws":
            return _require(found)
        if past is not None and not is_traced(found):
            _require(np.asarray(found)[~seen.breaks])
        return found

    def _posterior(self, seen: Observations) -> jax.Array:
        return self._direct(True).posterior(seen)

    # The stationary chain

    def stationary_law(self) -> Float[AnyArray, " contexts"]:
        """How often each context is the one in use."""
        nodes, law = self.tree.nodes, self.machine().initial
        if is_traced(law):
            return jax.ops.segment_sum(law, nodes.row[nodes.states], len(self.tree))
        return np.bincount(nodes.row[nodes.states], law, len(self.tree))

    def entropy_rate(self) -> Float[AnyArray, ""]:
        """The entropy per symbol, in nats."""
        xp = jnp if is_traced(self) else np
        probs = xp.asarray(self.probs)
        entropies = -(probs * xp.log(xp.where(probs > 0, probs, 1))).sum(axis=1)
        return xp.asarray((self.stationary_law() * entropies).sum())

    # Other trees

    def on_tree(self, tree: ContextTree) -> "VLMC":
        """The chain on another complete tree whose row for w is this chain's p(.|w).

        A context shorter than ours gets the stationary average mu(wa) / mu(w).
        """
        nodes = self.tree.nodes
        found = [nodes.longest_suffix(word) for word in tree.words]
        exact = [nodes.words[node] == word for node, word in zip(found, tree.words, strict=True)]
        table = self._direct(bool(self.tree.inner & set(tree.words))).from_start().probs
        states = len(nodes.branching) + np.searchsorted(nodes.states, found)
        return VLMC(tree, table[np.where(exact, nodes.entry[found], states)])

    def truncate(self, level: int) -> "VLMC":
        """The chain that remembers at most `level` symbols (Definition 2.3)."""
        inner = [word for word in self.tree.inner if len(word) < as_size("level", level)]
        return self.on_tree(ContextTree.from_inner(inner, self.alphabet))

    def true_tree(self, level: int | None = None) -> ContextTree:
        """The minimal tree: a node is split only if pasts that end in it, and occur, differ."""
        nodes = self.tree.nodes
        rows, (node, state) = np.asarray(self.probs, float)[nodes.row[nodes.states]], nodes.ancestry
        if not rows.all():  # NaN, where the law is not unique, keeps every state
            occurs = self._direct().machine.log_initial[state] != -np.inf
            node, state = node[occurs], state[occurs]
        example = np.zeros(len(nodes.words), np.int32)
        example[node] = state
        differs = np.abs(rows[state] - rows[example[node]]).max(axis=1) > _SAME_ROW
        inner = [nodes.words[i] for i in np.unique(node[differs])]
        tree = ContextTree.from_inner(inner, self.alphabet)
        return tree if level is None else tree.truncate(level)

    @compiled_if_traced
    def _machine(self) -> Machine:
        """The transitions, before the stationary law is found."""
        nodes, xp = self.tree.nodes, jnp if is_traced(self) else np
        probs = laws_or_nan(self.probs) if xp is jnp else np.asarray(self.probs, np.float64)
        log_probs = self.log_probs
        rows, unknown = nodes.row[nodes.states], np.full(len(nodes.states), np.nan)
        return Machine(unknown, nodes.next_state, probs[rows], log_probs[rows], nodes.height)

    def _direct(self, needs_law: bool = False) -> Direct:
        machine = self._machine()
        law = log_stationary_law(machine.next_state, machine.log_probs, machine.memory)
        return Direct(self.tree.nodes, machine.starting_in(_require(law) if needs_law else law))

    def _settled(self, past: Any) -> AnyArray | None:
        if past is None:
            return None
        nodes, past = self.tree.nodes, as_symbols(past, self.num_symbols, "The past")
        if not is_traced(past):
            entry = lookup.entries(nodes, past)[-1]
            if entry < nodes.num_entries and nodes.row[nodes.entry_node[entry]] < 0:
                raise ValueError(
                    f"No context covers the past {past.tolist()}. Give a longer one: "
                    f"{self.tree.height} symbols always suffice."
                )
        return lookup.settle_past(nodes, past)


def _require(values: Any) -> Any:
    if not is_traced(values) and np.isnan(values).any():
        raise ValueError(_NOT_UNIQUE)
    return values
