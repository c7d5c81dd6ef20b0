"""Test whether two samples follow one chain."""

import math
from typing import Any

import jax
import numpy as np

from jaxvlmc.base.checks import as_size, check_key
from jaxvlmc.base.devices import on_cpu
from jaxvlmc.base.progress import progress_bar
from jaxvlmc.base.replicate import chunk_memory, run_chunks, split_evenly
from jaxvlmc.chains.vlmc import VLMC
from jaxvlmc.counting.dense import Counts, check_depth
from jaxvlmc.counting.host import count_densely
from jaxvlmc.counting.positions import ages, count_in_records, has_holes
from jaxvlmc.data.alphabet import Alphabet
from jaxvlmc.data.dataset import Dataset
from jaxvlmc.data.symbols import BREAK, MISSING
from jaxvlmc.estimators.bayes import Bayes
from jaxvlmc.estimators.bic import BIC
from jaxvlmc.fitting.bootstrap import resampler, unweighted
from jaxvlmc.fitting.comparisons import statistic as stat
from jaxvlmc.fitting.comparisons.result import Comparison
from jaxvlmc.fitting.fit import fit
from jaxvlmc.fitting.selection import choose_depth, usual_depth
from jaxvlmc.trees.tree import ContextTree

_METHODS = ("simulate", "permute")
_ENOUGH_RECORDS = 10
_DEFAULT_CELLS = 2**18
_MAX_RESAMPLES, _MAX_WORK = 10**6, 10**11
_COMMON_STATES = 64
_TIE = 1e-4  # resamples are judged in 32 bits, and one that ties counts as extreme
_BYTES_PER_ENTRY = 64


def compare(
    a: Any,
    b: Any,
    *,
    key: jax.Array,
    max_depth: int | None = None,
    resamples: int = 999,
    method: str | None = None,
    alphabet: Any = None,
    weights: Any = (None, None),
    progress: bool | None = None,
) -> Comparison:
    """Test whether two samples follow one chain, and find the contexts in which they differ.

    The tree is the union of the BIC trees of each sample and of their pool. Over its leaves,

        G = 2 (log-likelihood of a + log-likelihood of b - log-likelihood of the pool),

    on aligned counts. G's chi-squared tail is the statistic. It is calibrated on resamples, whose
    trees are selected afresh: p = (1 + the number at least as extreme) / (1 + resamples).
    Resamples are drawn, counted and judged in batches on the device.

    Args:
        a: One record or many, as for `fit`, with or without missing values.
        b: The other sample.
        key: The source of the resamples.
        max_depth: The longest context. By default that of a fit of the pool, lowered until each
            sample keeps half its positions and the table of counts has at most 2^18 cells.
        resamples: The least possible p-value is 1 / (1 + resamples).
        method: "simulate" draws from the pool's fit, with the data's records, holes and first
            symbols. "permute" deals whole records out afresh. That is exact if the records are
            exchangeable, even if each has a chain of its own. It is the default when each sample
            has at least 10 records, counting unequal ones as (sum of lengths)^2 / sum of squares.
        alphabet: The labels, in order. By default, those of either sample.
        weights: A pair: for each sample, how many times each record occurred, in whole numbers.
        progress: Whether to draw a bar. By default, only in a terminal or notebook.
    """
    check_key(key)
    resamples = as_size("resamples", resamples, 1, _MAX_RESAMPLES)
    if method not in (None, *_METHODS):
        raise ValueError(f'method must be "simulate" or "permute", not {method!r}.')
    samples = _samples(a, b, alphabet, weights)
    pool = _joined(*samples)
    m, depth = len(pool.alphabet), _depth(samples, pool, max_depth)
    size = len(pool.joined()) + 4 * m ** (depth + 1)
    if size * resamples > _MAX_WORK:
        raise ValueError(
            f"{resamples:,} resamples of these data and their counts are too much work. Lower "
            f"resamples (--resamples) to {_MAX_WORK // size:,}, or lower max_depth (--max-depth)."
        )
    method, holes = _method(samples, method), has_holes(pool.joined())
    first, second = (_counts(sample, depth, holes) for sample in samples)
    tree, rows = _tree_and_rows(first, second, pool.alphabet)
    g, freedom = (terms.sum() for terms in stat.deviances(*rows, np))
    prepare = _permutation if method == "permute" else _simulation
    null = _null_statistics(prepare(samples, pool, depth), resamples, size, key, progress)
    extreme = int((null <= stat.log_tail(g, freedom) * (1 - _TIE) + _TIE).sum())
    evidence = [Bayes().branching(c).log_evidence for c in (first, second, first + second)]
    numbers = (1 + extreme) / (1 + resamples), float(evidence[0] + evidence[1] - evidence[2])
    return Comparison(*numbers, float(g), int(freedom), tree, rows, method, resamples, depth)


def _tree_and_rows(
    first: Counts, second: Counts, alphabet: Alphabet
) -> tuple[ContextTree, tuple[np.ndarray, np.ndarray]]:
    """The tree on which the samples are compared, and each one's counts at its contexts."""
    tree = stat.union_of_trees(first, second).labelled_tree(alphabet)
    rows = first.look_up(tree.words), second.look_up(tree.words)
    if not (rows[0].any(axis=1) & rows[1].any(axis=1)).any():
        raise ValueError(
            "The samples share no context, so none of their transitions can be compared. To "
            "compare just the symbols' frequencies, give max_depth=0 (--max-depth 0)."
        )
    return tree, rows


def _samples(a: Any, b: Any, alphabet: Any, weights: Any) -> tuple[Dataset, Dataset]:
    """Both samples on one alphabet, with each record as many times as its weight."""
    if not isinstance(weights, tuple | list) or len(weights) != 2:
        raise ValueError("weights must be a pair: those of a's records or None, and those of b's.")
    first, second = (Dataset.of(data, alphabet, w) for data, w in zip((a, b), weights, strict=True))
    ours, theirs = first.alphabet, second.alphabet
    if not set(ours) & set(theirs):
        raise ValueError(
            f"The samples share no symbol: one has the alphabet {ours}, and the other {theirs}. "
            "Give them the same labels, or declare one alphabet for both (--alphabet)."
        )
    labels = {*ours, *theirs}
    both = next((each for each in (ours, theirs) if len(each) == len(labels)), None)
    both = both or Alphabet.infer(labels)
    return unweighted(Dataset.of(first, both)), unweighted(Dataset.of(second, both))


def _joined(first: Dataset, second: Dataset) -> Dataset:
    x = np.concatenate([first.joined(), second.joined()])
    return Dataset(x, first.alphabet, np.r_[first.lengths, second.lengths])


def _depth(samples: tuple[Dataset, Dataset], pool: Dataset, max_depth: Any) -> int:
    m = len(pool.alphabet)
    if max_depth is None:
        affordable = max(1, int(math.log(_DEFAULT_CELLS + 0.5, max(m, 2))) - 1)
        max_depth = min(usual_depth(pool.joined(), m), affordable)
        for sample in samples:
            kept = count_in_records(sample.joined(), None, max_depth)
            max_depth = int((2 * kept[1:] >= kept[0]).sum())
    for name, sample in zip(("first", "second"), samples, strict=True):
        try:
            choose_depth(sample, BIC(), max_depth)
        except ValueError as error:
            raise ValueError(f"In the {name} sample: {error}") from None
    return check_depth(m, max_depth)


def _method(samples: tuple[Dataset, Dataset], method: str | None) -> str:
    lengths = [sample.lengths.astype(float) for sample in samples]
    fewer, more = sorted(map(len, lengths))
    # Swapping two samples of one size changes nothing, so there each statistic comes twice.
    if method == "permute" and math.comb(fewer + more, min(fewer, 6)) < 20 * (1 + (fewer == more)):
        raise ValueError(
            'These records have too few permutations to reach p = 0.05. Use the method "simulate".'
        )
    many = all(each.sum() ** 2 >= _ENOUGH_RECORDS * (each @ each) for each in lengths)
    return method or ("permute" if many else "simulate")


def _counts(sample: Dataset, depth: int, holes: bool) -> Counts:
    """Aligned counts. Both samples take the convention for holes if either has one."""
    counts = count_densely(sample.joined(), None, len(sample.alphabet), depth, True)
    return Counts(counts.aligned, holes)


def _simulation(samples: tuple[Dataset, Dataset], pool: Dataset, depth: int) -> stat.Simulation:
    chain = _on_common_tree(fit(pool, max_depth=depth).model, depth)
    first, second = (_padded(sample) for sample in samples)
    counters = (_counter(first, pool, depth), _counter(second, pool, depth))
    return stat.Simulation((resampler(chain, first), resampler(chain, second)), counters)


def _permutation(samples: tuple[Dataset, Dataset], pool: Dataset, depth: int) -> stat.Permutation:
    padded, records = _padded(pool), np.arange(len(pool.lengths), dtype=np.int32)
    owners = np.resize(np.repeat(records, pool.lengths + 1), len(padded.joined()))
    in_first = records < len(samples[0].lengths)
    return stat.Permutation(padded.joined(), owners, in_first, _counter(padded, pool, depth))


def _counter(sample: Dataset, pool: Dataset, depth: int) -> stat.Counter:
    x, holes = sample.joined(), has_holes(pool.joined())
    early = (ages(x, depth) < depth) & (x != MISSING) if holes else None
    return stat.Counter(len(sample.alphabet), depth, early)


def _padded(sample: Dataset) -> Dataset:
    """With breaks up to one of a few lengths, so that data of similar size compile nothing."""
    x = sample.joined()
    extra = -len(x) % (1 << max(len(x).bit_length() - 3, 0))
    lengths = np.r_[sample.lengths[:-1], sample.lengths[-1] + extra]
    return Dataset(np.pad(x, (0, extra), constant_values=BREAK), sample.alphabet, lengths)


def _on_common_tree(chain: VLMC, depth: int) -> VLMC:
    """The same chain with its shallow nodes all split, so that small trees compile only once."""
    m = chain.num_symbols
    levels = range(min(depth, int(math.log(_COMMON_STATES + 0.5, max(m, 2)))))
    shallow = {word for level in levels for word in np.ndindex((m,) * level)}
    return chain.on_tree(ContextTree.from_inner(chain.tree.inner | shallow, chain.alphabet))


def _null_statistics(
    trial: Any, resamples: int, size: int, key: jax.Array, progress: bool | None
) -> np.ndarray:
    """The `log_tail` of each resample. `size` is the number of array entries that one needs."""
    preferred = 64 if on_cpu() else 4096
    width, parts = max(1, min(preferred, chunk_memory() // (_BYTES_PER_ENTRY * size))), []
    with progress_bar("Resamples", resamples, progress) as advance:
        for span, part in run_chunks(trial, split_evenly(range(resamples), width), key, width):
            parts.append(stat.log_tail(*part))
            advance(len(span))
    return np.concatenate(parts)
