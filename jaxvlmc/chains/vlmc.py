"""Variable-length Markov chains."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxvlmc.base.checks import (
    MAX_LENGTH,
    AnyArray,
    as_parameter,
    as_size,
    check_kind,
    check_laws,
    is_traced,
)
from jaxvlmc.base.text import abridge
from jaxvlmc.chains.blocks import MachineSampler, draw_sample, largest_block
from jaxvlmc.chains.source import AbstractSource
from jaxvlmc.data.alphabet import Alphabet, label_of
from jaxvlmc.data.symbols import as_symbols
from jaxvlmc.machines.machine import Machine, draw_index
from jaxvlmc.machines.stationary import stationary_law
from jaxvlmc.trees import lookup
from jaxvlmc.trees.tree import ContextTree, labels_in

_NOT_UNIQUE = (
    "This chain has no unique stationary law: it can be trapped in more than one set of states. "
    "Start it from a given past, with `past=`, or make its zero probabilities positive."
)
_SAME_ROW = 1e-12


class VLMC(AbstractSource):
    """A chain whose next symbol has the law `probs[i]` when the past ends in context i of `tree`.

    Without a `past`, every method takes the chain to be stationary. A negative entry in a
    sequence is a gap: it is not scored, and the chain starts afresh after it.
    """

    tree: ContextTree
    probs: Float[AnyArray, "contexts symbols"]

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
        weights = xp.exp(logits - logits.max(axis=-1, keepdims=True))
        return cls(tree, weights / weights.sum(axis=-1, keepdims=True))

    @property
    def alphabet(self) -> Alphabet:
        return self.tree.alphabet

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
        initial = self._required_law() if past is None else self._law_after(self._settled(past))
        return Machine(initial, self.tree.nodes.next_state, self._state_probs())

    def init(self, *, key: jax.Array, past: Any = None) -> Int[jax.Array, ""]:
        """The state before the first symbol."""
        return draw_index(self.machine(past).initial, key)

    def step(
        self, state: Int[jax.Array, ""], *, key: jax.Array
    ) -> tuple[Int[jax.Array, ""], Int[jax.Array, ""]]:
        """The next state and symbol, in the order that `lax.scan` expects."""
        symbol = draw_index(jnp.asarray(self._state_probs())[state], key)
        return jnp.asarray(self.tree.nodes.next_state)[state, symbol], symbol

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

    # Scoring

    def predict_proba(self, x: Any, past: Any = None) -> Float[jax.Array, "time symbols"]:
        """Row t is the law of `x[t]` given `x[:t]`. Append a gap to get the next symbol's law."""
        _, table, entries = self._look_up(x, past)
        return jnp.asarray(table)[entries]

    def log_prob(self, x: Any, past: Any = None) -> Float[jax.Array, ""]:
        """The natural logarithm of the probability of `x`; minus infinity if it is impossible."""
        x, table, entries = self._look_up(x, past)
        cells = jnp.where(x < 0, -1, entries * self.num_symbols + x)
        total = lookup.sum_logs(table.ravel(), cells)
        return jnp.where((x >= self.num_symbols).any(), jnp.nan, total)

    # The stationary chain

    def stationary_law(self) -> Float[AnyArray, " contexts"]:
        """How often each context is the one in use."""
        nodes, law = self.tree.nodes, self._required_law()
        if is_traced(law):
            return jax.ops.segment_sum(law, nodes.row[nodes.states], len(self.tree))
        return np.bincount(nodes.row[nodes.states], law, len(self.tree))

    def block_law(self, length: int) -> Float[AnyArray, "..."]:
        """The probability mu(w) of every word of this length, one axis per symbol, oldest first."""
        return self.machine().block_law(length)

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
        law = self._required_law() if self.tree.inner & set(tree.words) else self._law()
        table = lookup.entry_probs(nodes, self.probs, law)
        return VLMC(tree, table[np.where(exact, found, np.add(found, len(nodes.words)))])

    def truncate(self, level: int) -> "VLMC":
        """The chain that remembers at most `level` symbols (Definition 2.3)."""
        inner = [word for word in self.tree.inner if len(word) < as_size("level", level)]
        return self.on_tree(ContextTree.from_inner(inner, self.alphabet))

    def true_tree(self, level: int | None = None) -> ContextTree:
        """The minimal tree: a node is split only if pasts that end in it, and occur, differ."""
        nodes, rows = self.tree.nodes, np.asarray(self._state_probs())
        node, state = nodes.ancestry
        occurs = self._law()[state] != 0  # NaN, where the law is not unique, keeps every state
        node, state = node[occurs], state[occurs]
        example = np.zeros(len(nodes.words), np.int32)
        example[node] = state
        differs = np.abs(rows[state] - rows[example[node]]).max(axis=1) > _SAME_ROW
        inner = [nodes.words[i] for i in np.unique(node[differs])]
        tree = ContextTree.from_inner(inner, self.alphabet)
        return tree if level is None else tree.truncate(level)

    def _state_probs(self) -> AnyArray:
        nodes = self.tree.nodes
        probs = self.probs if is_traced(self) else np.asarray(self.probs, np.float64)
        return probs[nodes.row[nodes.states]]

    def _law(self) -> AnyArray:
        return stationary_law(self.tree.nodes.next_state, self._state_probs(), self.tree.height)

    def _required_law(self) -> AnyArray:
        return _require(self._law())

    def _settled(self, past: Any) -> jax.Array:
        nodes = self.tree.nodes
        with jax.ensure_compile_time_eval():  # a concrete past is checked under jit too
            past = jnp.asarray(as_symbols(past, self.num_symbols, "The past"))
            if (
                not is_traced(past)
                and nodes.row[lookup.entries(nodes, past)[-1] % len(nodes.words)] < 0
            ):
                raise ValueError(
                    f"No context covers the past {past.tolist()}. Give a longer one: "
                    f"{self.tree.height} symbols always suffice."
                )
            return lookup.settle_past(nodes, past)

    def _law_after(self, past: jax.Array) -> AnyArray:
        """The law of the state: one state, unless the past is too short to determine it."""
        nodes = self.tree.nodes
        with jax.ensure_compile_time_eval():
            end = lookup.entries(nodes, past)[-1] % len(nodes.words)
            known = (nodes.states == end).astype(float)
            if not is_traced(known) and known.any():
                return known
        node, state = nodes.ancestry
        weights = self._law() * jnp.zeros(len(known)).at[state].add(node == end)
        return _require(jnp.where(known.any(), known, weights / weights.sum()))

    def _look_up(self, x: Any, past: Any) -> tuple[jax.Array, AnyArray, jax.Array]:
        """The symbols, the table of laws, and the entry of that table for each position."""
        nodes, x = self.tree.nodes, jnp.asarray(as_symbols(x, self.num_symbols))
        law = self._required_law() if past is None else self._law()
        whole = x if past is None else jnp.concatenate([self._settled(past), x])
        entries = lookup.entries(nodes, whole)[len(whole) - len(x) : -1]
        table = lookup.entry_probs(nodes, self.probs, law)
        if not is_traced(table, entries) and np.isnan(law).any():
            _require(table[np.asarray(entries)[np.asarray(x) >= 0]])
        return x, table, entries


def _require(values: AnyArray) -> AnyArray:
    if not is_traced(values) and np.isnan(values).any():
        raise ValueError(_NOT_UNIQUE)
    return values
