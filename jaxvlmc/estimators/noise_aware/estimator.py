"""The `NoiseAware` estimator."""

from typing import Any, ClassVar, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jaxvlmc.base.branch import one_at_a_time
from jaxvlmc.base.checks import AnyArray, as_scalar, as_size
from jaxvlmc.base.status import Status
from jaxvlmc.chains.array_chain import on_host
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.dense import Counts
from jaxvlmc.counting.levels import AbstractCounts
from jaxvlmc.counting.numbering import DenseNodes
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.estimators.bic import BIC
from jaxvlmc.estimators.estimate import AbstractEstimator, Estimate
from jaxvlmc.estimators.likelihood import gain
from jaxvlmc.estimators.noise_aware.evidence import weigh
from jaxvlmc.estimators.noise_aware.family import NoiseFamily
from jaxvlmc.estimators.noise_aware.model import TreeModel, scored_rows
from jaxvlmc.estimators.noise_aware.stepwise import (
    Candidate,
    fit_tree,
    num_contexts,
    penalty,
    search,
)
from jaxvlmc.noise.contaminated import Contaminated
from jaxvlmc.noise.noise import AbstractNoise
from jaxvlmc.noise.regimes import Channel, Flip, ProcessContamination, ZeroInflation
from jaxvlmc.trees.tree import ContextTree

MAX_CELLS = 2**20
MAX_SYMBOLS = 32

KINDS = ("zero", "flip", "process")
_HIGHEST_EPS = 0.9  # of the level at which nothing of the chain is left to see
_USUAL_PARAMETERS = 200
_USUAL_CELLS = 1024
_MAX_CONTAMINANT_STATES = 64
# Noise only adds splits to the plain BIC tree, so the search starts from its prunings.
_SEED_PENALTIES = [2.0**power for power in range(-1, 15)]


class NoiseAware(AbstractEstimator):
    """Choose the hidden chain's tree by the BIC of its likelihood seen through a noise.

    It maximises sum N(wa) log p_Z(a|w) - leaves * (m - 1) / 2 * log(positions) over trees, their
    kernels and, unless it is given, eps. Choose a depth above the tree's height: eps shows only
    in the memory that noise adds beyond the tree.

    Each tree is fitted by damped Fisher scoring from eps = 0.05 and 0.25. The search starts from
    the plain BIC trees at penalties from 1/2 to 2^14, and then splits a leaf or prunes a subtree
    while that helps. A higher eps can mimic a whole branch. So when pruning a branch raises eps by
    over 0.05, it saves the full penalty for one split only, and for the others what chance would
    gain.

    Beyond 1,024 pasts, trees are fitted by L-BFGS, and only the four most promising splits and
    prunings are tried. The hidden law of pasts is then taken 24 steps on from the observed
    frequencies.

    Args:
        noise: "zero", "flip" or "process"; or a `Channel`, which is taken as known.
        eps: The noise level, if it is known exactly. A wrong one brings overfitting back.
        symbol: For "zero", the label that the noise writes.
        contaminant: For "process", the other chain.
        max_contexts: The largest tree to fit. The default allows about 200 parameters, and `fit`
            raises it as far as needed. Elsewhere `stats["status"]` says if it was reached.
    """

    name: ClassVar[str] = "noise-aware"
    storage: ClassVar[Literal["any", "dense", "sample"]] = "dense"
    models_noise: ClassVar[bool] = True

    kind: str = eqx.field(static=True)
    eps: AnyArray | None
    symbol: str = eqx.field(static=True)
    known: Channel | VLMC | None
    max_contexts: int | None = eqx.field(static=True)

    def __init__(
        self,
        noise: str | Channel,
        eps: Any = None,
        *,
        symbol: Any = 0,
        contaminant: VLMC | None = None,
        max_contexts: int | None = None,
    ) -> None:
        if not isinstance(noise, Channel) and noise not in KINDS:
            raise ValueError(
                f'noise must be "zero", "flip", "process" or a Channel, not {noise!r}. '
                'Write NoiseAware("flip") to estimate eps, or NoiseAware("flip", 0.1) to fix it.'
            )
        if (noise == "process") != (contaminant is not None):
            raise ValueError('Give a contaminant with the noise "process", and only with it.')
        if isinstance(noise, Channel) and eps is not None:
            raise ValueError("A Channel has no eps. Leave it out.")
        self.kind = "channel" if isinstance(noise, Channel) else noise
        self.eps = None if eps is None else as_scalar("eps", eps, 0, 1)
        self.symbol = str(symbol)
        self.known = noise if isinstance(noise, Channel) else on_host(contaminant)
        self.max_contexts = (
            None if max_contexts is None else as_size("max_contexts", max_contexts, 1)
        )

    @property
    def estimates_eps(self) -> bool:
        return self.eps is None and self.kind != "channel"

    def noise(self, eps: Any, alphabet: Alphabet) -> AbstractNoise:
        """The noise at one level."""
        if isinstance(self.known, Channel):
            noise = self.known
        elif self.known is not None:
            noise = ProcessContamination(eps, self.known)
        elif self.kind == "flip":
            noise = Flip(eps, len(alphabet))
        elif self.symbol in alphabet.labels:
            noise = ZeroInflation(eps, alphabet.symbol(self.symbol))
        else:
            raise ValueError(
                f"No symbol is called {self.symbol}. Say which of {alphabet} the noise writes, "
                "with symbol= (--zero LABEL)."
            )
        blank = VLMC(ContextTree([()], alphabet), np.eye(1, len(alphabet)))
        if Contaminated(blank, noise).alphabet != alphabet:
            raise ValueError(
                "NoiseAware needs a channel whose observed symbols are the hidden ones."
            )
        return noise

    def on(self, alphabet: Alphabet) -> "NoiseAware":
        noise = self.noise(0.0, alphabet)
        if not isinstance(noise, ZeroInflation):
            return self
        return NoiseAware("zero", self.eps, symbol=noise.symbol, max_contexts=self.max_contexts)

    @property
    def run_symbol(self) -> int | None:
        """The symbol that zero inflation writes, once the alphabet is 0, 1, ... ."""
        return int(self.symbol) if self.kind == "zero" else None

    def default_depth(self, num_symbols: int, usual: int) -> int:
        """At most 6 for two symbols, and 4 for DNA."""
        return max(
            d
            for d in range(1, 7)
            if d == 1 or (d <= usual and num_symbols ** (d + 1) <= _USUAL_CELLS)
        )

    def check_size(self, num_symbols: int, max_depth: int) -> None:
        as_size("For NoiseAware, the number of symbols", num_symbols, 2, MAX_SYMBOLS)
        deepest = max(d for d in range(1, 20) if num_symbols ** (d + 1) <= MAX_CELLS)
        name = f"For NoiseAware on {num_symbols} symbols, max_depth (--max-depth)"
        as_size(name, max_depth, 1, deepest)

    def limited_to(self, max_contexts: int) -> "NoiseAware":
        noise, contaminant = (
            (self.known, None) if isinstance(self.known, Channel) else (self.kind, self.known)
        )
        options = {"symbol": self.symbol, "contaminant": contaminant, "max_contexts": max_contexts}
        return NoiseAware(noise, self.eps, **options)

    def family(self, num_symbols: int) -> NoiseFamily:
        top = _HIGHEST_EPS * (1 - 1 / num_symbols if self.kind == "flip" else 1)
        low, high = (np.array(0.0), np.array(top)) if self.eps is None else (self.eps, self.eps)
        if isinstance(self.known, VLMC):
            machine = self.known.machine()
            as_size(
                "The contaminant's alphabet size", machine.num_symbols, num_symbols, num_symbols
            )
            as_size(
                "The contaminant's number of states", machine.num_states, 1, _MAX_CONTAMINANT_STATES
            )
            return NoiseFamily.process(machine, low, high)
        ends = [self.noise(eps, Alphabet.of_size(num_symbols)) for eps in (0.0, 1.0)]
        clean, replaced = (noise.table(num_symbols) for noise in ends)
        return NoiseFamily.channel(clean, replaced, low, low if self.kind == "channel" else high)

    def slots(self, num_symbols: int, depth: int) -> int:
        """The most contexts that a tree may have."""
        usual = max(_USUAL_PARAMETERS // (num_symbols - 1), 2 * num_symbols)
        return min(num_symbols**depth, self.max_contexts or usual)

    def select(self, counts: AbstractCounts) -> Estimate:
        return self.explain(counts)[0]

    def explain(
        self, counts: AbstractCounts, family: NoiseFamily | None = None
    ) -> tuple[Estimate, Candidate, AnyArray]:
        """The estimate, the fit behind it, and the standard errors of that fit's kernel."""
        m, depth = counts.num_symbols, counts.max_depth
        self.check_size(m, depth)
        if not isinstance(counts, Counts):
            raise ValueError("NoiseAware needs dense counts, as `count` gives them.")
        on_device, noises = jax.tree.map(jnp.asarray, (counts, family or self.family(m)))
        found = _select(on_device, noises, self.slots(m, depth), self.run_symbol)
        best, errors, stats = jax.tree.map(counts.xp.asarray, found)
        return Estimate(counts, DenseNodes(m, depth).by_level(best.mask), True, stats), best, errors


@eqx.filter_jit
def _select(
    counts: Counts, family: NoiseFamily, slots: int, run_symbol: int | None
) -> tuple[Candidate, jax.Array, dict[str, Any]]:
    depth, m = counts.max_depth, counts.num_symbols
    seeds = jax.vmap(lambda factor: BIC(factor).select(counts).mask)(jnp.array(_SEED_PENALTIES))
    plain = seeds[_SEED_PENALTIES.index(1)]
    seeds = jnp.pad(seeds, ((0, 1), (0, 0)))  # and last the root alone

    def run(rows: jax.Array, family: NoiseFamily, seeds: jax.Array, plain: jax.Array) -> Any:
        best = search(rows, family, seeds, depth, slots)
        clean_score = _clean_score(rows, family, plain, depth, slots)
        model = TreeModel(rows, family, best.mask, depth, slots)
        stats, errors = weigh(model, best, clean_score, run_symbol)
        cramped = (slots < m**depth) & (
            (num_contexts(best.mask, m) + m - 1 > slots)
            | ((counts.holes | (clean_score < best.score)) & (num_contexts(plain, m) > slots))
        )
        status = jnp.where(best.settled, int(Status.OK), int(Status.MAX_STEPS))
        return best, errors, stats | {"status": jnp.where(cramped, int(Status.TOO_LARGE), status)}

    # In a batch, every search would wait for the slowest.
    return one_at_a_time(run)(scored_rows(counts), family, seeds, plain)


def _clean_score(
    rows: jax.Array, family: NoiseFamily, plain: jax.Array, depth: int, slots: int
) -> jax.Array:
    """The score of the plain BIC tree without noise. Only with holes does it take a fit."""
    pasts = rows.shape[1] ** depth
    if len(rows) > pasts:
        return fit_tree(rows, family.between(*jnp.zeros(2)), plain, depth, slots).score
    slot = TreeModel(rows, family, plain, depth, pasts).slot
    return gain(rows, jax.ops.segment_sum(rows, slot, pasts)[slot], jnp).sum() + penalty(
        rows, plain
    )
