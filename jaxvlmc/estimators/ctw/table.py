"""Context-tree weighting a symbol at a time, in a table of the nodes that have occurred."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Bool, Int

from jaxvlmc.base.checks import check_table
from jaxvlmc.base.status import Status
from jaxvlmc.estimators.ctw.levels import blend


class Nodes(NamedTuple):
    """A row for each node."""

    counts: jax.Array
    log_odds: jax.Array
    """Those of being split, less the prior's."""
    longer: jax.Array
    """The node that is this one followed by each symbol, or 0 if that has not occurred."""


class CTWState(eqx.Module):
    """What `CTW` has learnt. Each depth has its own rows of the table.

    Attributes:
        path: At each depth, the node of the current past, or -1 if the past is shorter.
        free: At each depth, the next row to use.
        ends: And the row after its last.
        table: Every node.
        current: The rows of `path`. A step that read the table before writing would copy it.
        valid: Whether every symbol so far was in the alphabet.
    """

    path: Int[jax.Array, "*batch levels"]
    free: Int[jax.Array, "*batch levels"]
    ends: Int[jax.Array, "*batch levels"]
    table: Nodes
    current: Nodes
    valid: Bool[jax.Array, "*batch"]

    @classmethod
    def empty(cls, m: int, max_depth: int, length: int) -> "CTWState":
        """With room for every context of `length` symbols."""
        sizes = np.array([min(m**depth, length + 1) for depth in range(max_depth + 1)])
        ends, size = np.cumsum(sizes), int(sizes.sum())
        check_table(size * m, f"The state of CTW for {length:,} symbols", "Lower max_length.")
        path, free = np.where(ends == 1, 0, -1), np.maximum(ends - sizes, 1)

        def rows(count: int) -> Nodes:
            return Nodes(jnp.zeros((count, m), "i4"), jnp.zeros(count), jnp.zeros((count, m), "i4"))

        path, free, ends = (jnp.asarray(each, jnp.int32) for each in (path, free, ends))
        return cls(path, free, ends, rows(size), rows(max_depth + 1), jnp.array(True))

    @property
    def status(self) -> Int[jax.Array, "*batch"]:
        """A `Status`: `OK` until a context finds no room, or a symbol is not in the alphabet."""
        full = (self.free > self.ends).any(axis=-1)
        status = jnp.where(full, int(Status.TOO_LARGE), int(Status.OK))
        return jnp.where(self.valid, status, int(Status.BAD_SYMBOL))

    def laws(self, prior: Any) -> tuple[jax.Array, jax.Array]:
        """Along the path: each node's own law, and its prediction, given the prior log-odds."""
        counts = self.current.counts + 0.5
        own = counts / counts.sum(axis=1, keepdims=True)
        has_child = jnp.append(self.path[1:] >= 0, False)
        log_odds = jnp.where(has_child, prior + self.current.log_odds, -np.inf)

        def rise(below: jax.Array, level: Any) -> tuple[jax.Array, jax.Array]:
            mixed = jnp.asarray(blend(level[0], below, level[1]))
            return mixed, mixed

        return own, lax.scan(rise, own[-1], (own, log_odds), reverse=True)[1]

    def after(self, symbol: jax.Array, laws: tuple[jax.Array, jax.Array] | None) -> "CTWState":
        """With `symbol` added to the past, and learnt if the `laws` that predicted it are given.

        After a negative symbol, the past is empty.
        """
        nodes, known = jnp.maximum(self.path, 0), (self.path >= 0) & (symbol >= 0)
        symbol, (counts, log_odds, longer) = jnp.maximum(symbol, 0), self.table
        if laws is not None:
            own, mixed = laws
            counts = counts.at[nodes, symbol].add(known.astype(jnp.int32))
            gains = jnp.log(mixed[1:, symbol] / own[:-1, symbol]) * known[1:]
            log_odds = log_odds.at[nodes[:-1]].add(gains)
        found = self.current.longer[:-1, symbol]
        new = known[:-1] & (found == 0)
        added = new * jnp.minimum(self.free[1:], self.ends[1:] - 1)
        table = Nodes(counts, log_odds, longer.at[nodes[:-1], symbol].add(added))
        path = jnp.pad(jnp.where(known[:-1], found + added, -1), (1, 0))
        current = jax.tree.map(lambda rows: rows[jnp.maximum(path, 0)], table)
        free, valid = self.free + jnp.pad(new, (1, 0)), self.valid & (symbol < counts.shape[1])
        return CTWState(path, free, self.ends, table, current, valid)
