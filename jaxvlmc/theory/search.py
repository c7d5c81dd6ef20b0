"""Search for the chain that comes closest to a uniform bound."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.checks import as_scalar, as_size, check_table
from jaxvlmc.base.extremes import largest
from jaxvlmc.base.minimize import Optimizer, minimize
from jaxvlmc.chains.continuity import kernel_rates, repaired_product
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.noise.regimes import ProcessContamination
from jaxvlmc.theory.constants import leaf_gaps, separation
from jaxvlmc.theory.gap import Gap, bound_factor, exact_gap, gap_bound, gaps_by_length
from jaxvlmc.theory.hypotheses import Bound
from jaxvlmc.trees.tree import ContextTree

_FLOOR = 1e-3  # the share of the uniform law in every row, which keeps each chain non-null
_PENALTY = 10.0  # per unit of log separation that is missing; steeper than the ratio can gain
_CLEARANCE = 1.0001  # aim just inside the constraint


class Tightness(NamedTuple):
    """The worst chain found. Every number is recomputed exactly from the chain itself.

    Attributes:
        source: That chain under its noise, with the worst contaminant if there is one.
        ratio: `gap.value / bound.value`.
        gap: Its exact gap.
        bound: Its bound.
        separation: Its D_d.
        ratios: The ratio that each start reached; NaN if it missed `min_separation`.
    """

    source: Contaminated
    ratio: float
    gap: Gap
    bound: Bound
    separation: float
    ratios: np.ndarray


class _Problem(eqx.Module):
    tree: ContextTree
    noise: Any
    min_separation: np.ndarray
    word_length: int = eqx.field(static=True)

    def start(self, key: jax.Array) -> list[dict[str, jax.Array]]:
        other = [self.noise.contaminant.tree] if self._has_contaminant else []
        trees = [self.tree, *other]
        return list(map(_draw_kernel, trees, jax.random.split(key, len(trees))))

    def source(self, params: list[dict[str, Any]]) -> Contaminated:
        noise = self.noise
        if self._has_contaminant:
            noise = ProcessContamination(noise.eps, _kernel(noise.contaminant.tree, params[1]))
        return Contaminated(_kernel(self.tree, params[0]), noise)

    def loss(self, params: list[dict[str, Any]]) -> jax.Array:
        """-log(gap / bound) up to a constant, plus a penalty for too small a separation."""
        source, chain = self.source(params), _kernel(self.tree, params[0])
        gap = largest(jnp.concatenate(gaps_by_length(source, self.word_length)).ravel())
        alpha, beta_k = kernel_rates(chain)
        other = -largest(-source.noise.contaminant.probs.ravel()) if self._has_contaminant else 1.0  # pyright: ignore[reportAttributeAccessIssue]
        floor = alpha * repaired_product(beta_k)
        factor = bound_factor(self.noise, chain.num_symbols, beta_k.sum(), floor, other)
        wanted = _CLEARANCE * self.min_separation + 1e-30
        missing = jax.nn.relu(jnp.log(wanted / (leaf_gaps(chain) + 1e-30)))
        return jnp.log(factor / gap) + _PENALTY * missing.sum()

    @property
    def _has_contaminant(self) -> bool:
        return isinstance(self.noise, ProcessContamination)


def tightness(
    tree: ContextTree,
    noise: Any,
    optimizer: Optimizer = None,
    *,
    key: jax.Array,
    min_separation: float = 0.0,
    word_length: int | None = None,
    starts: int = 32,
    max_steps: int = 600,
) -> Tightness:
    """Maximise `exact_gap / gap_bound` over the kernels on a tree, from many starts at once.

    The result is a lower bound on the supremum. Each probability stays above 0.001 / m.

    Args:
        tree: The hidden chain's tree. It is completed if inner nodes stand for children.
        noise: `ZeroInflation`, `Flip` or `ProcessContamination`, at the eps to study. The
            contaminant gives only its tree: its kernel is searched too.
        optimizer: Any optax optimiser. By default Adam, with a step that decays to 0.
        key: Determines the starts.
        min_separation: Keep every context this far from its parent, so that D_d is at least this.
        word_length: The longest word in the gap. By default, two more than the tree's height.
        starts: How many random kernels to start from.
        max_steps: The most steps from each.
    """
    problem = _pose(tree, noise, min_separation, word_length)
    starts, max_steps = as_size("starts", starts, 1), as_size("max_steps", max_steps, 1)
    cells = starts * tree.num_symbols ** (problem.word_length + 1)
    check_table(cells, "This search", "Lower word_length or starts.")
    with jax.enable_x64(True):  # at a small eps the gap is lost in 32-bit rounding
        found = _search(problem, optimizer, jax.random.split(key, starts), max_steps)
        found = jax.tree.map(np.asarray, found)
    params = [jax.tree.map(lambda leaf, i=i: np.asarray(leaf[i]), found) for i in range(starts)]
    results = [_judge(problem, problem.source(each)) for each in params]
    ratios = np.array([result.ratio for result in results])
    if np.isnan(ratios).all():
        raise ValueError(
            f"No start reached a separation of {min_separation:g}. Lower min_separation, or "
            "raise starts or max_steps."
        )
    return results[np.nanargmax(ratios)]._replace(ratios=ratios)


def _pose(tree: ContextTree, noise: Any, separation: float, word_length: int | None) -> _Problem:
    tree = ContextTree.from_inner(tree.inner, tree.alphabet)
    if isinstance(noise, ProcessContamination):
        if not isinstance(noise.contaminant, VLMC):
            raise ValueError("The search needs a finite contaminant. Use its `truncate(level)`.")
        other = ContextTree.from_inner(noise.contaminant.tree.inner, noise.contaminant.alphabet)
        noise = ProcessContamination(noise.eps, _uniform(other))
    bound = gap_bound(Contaminated(_uniform(tree), noise))
    if bound.failures or not bound.value or tree.num_symbols < 2:
        reason = " ".join(bound.failures) or "Use an eps above 0 and two or more symbols."
        raise ValueError(f"There is no ratio of gap to bound to maximise. {reason}")
    least = np.asarray(as_scalar("min_separation", separation, 0, 1))
    if least and not tree.inner:
        raise ValueError("The root alone has no separation. Leave min_separation at 0.")
    length = tree.height + 2 if word_length is None else word_length
    return _Problem(tree, noise, least, as_size("word_length", length, 1, 64))


@eqx.filter_jit
def _search(problem: _Problem, optimizer: Any, keys: jax.Array, max_steps: int) -> Any:
    import optax

    if optimizer is None:  # the optimum lies on kinks, round which a constant step would circle
        optimizer = optax.adam(optax.cosine_decay_schedule(0.1, max_steps), b2=0.9)

    def descend(key: jax.Array) -> Any:
        start = problem.start(key)
        return minimize(
            lambda params: problem.loss(params), start, optimizer, max_steps=max_steps, tolerance=0
        ).params

    return jax.vmap(descend)(keys)


def _judge(problem: _Problem, source: Contaminated) -> Tightness:
    gap, bound = exact_gap(source, problem.word_length), gap_bound(source)
    contexts, least = separation(source.chain, max(1, problem.tree.height))
    feasible = not problem.min_separation or (contexts and least >= problem.min_separation)
    ratio = gap.value / bound.value if feasible and bound.value else np.nan
    return Tightness(source, ratio, gap, bound, least, np.empty(0))


def _draw_kernel(tree: ContextTree, key: jax.Array) -> dict[str, jax.Array]:
    keys = jax.random.split(key, 3)
    return {
        "common": jax.random.normal(keys[0], (tree.num_symbols,)),
        "own": jax.random.normal(keys[1], (len(tree), tree.num_symbols)),
        "log_scale": jax.random.uniform(keys[2], minval=-3, maxval=0.5),
    }


def _kernel(tree: ContextTree, params: dict[str, Any]) -> VLMC:
    """Rows differ on a scale of their own: the bound has a sharp kink where they all agree."""
    logits = params["common"] + np.e ** params["log_scale"] * params["own"]
    probs = VLMC.from_logits(tree, logits).probs
    return VLMC(tree, (1 - _FLOOR) * probs + _FLOOR / tree.num_symbols)


def _uniform(tree: ContextTree) -> VLMC:
    return VLMC.from_logits(tree, np.zeros((len(tree), tree.num_symbols)))
