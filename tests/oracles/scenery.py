"""Slow, obvious twins of the scenery routines: enumerate every path."""

import itertools
import math
from typing import NamedTuple

import numpy as np


def exponential_tail(eps, decay):
    q = math.exp(-decay)
    special = {0: eps * (1 - q * q / (1 - q)), 1: (1 - eps) / 2}
    return lambda step: special.get(abs(step), eps * q ** abs(step) / 2)


def path_probability(path, pmf):
    return math.prod(pmf(b - a) for a, b in itertools.pairwise(path))


def likelihood_and_posterior(record, scenery, pmf, misread, num_colours, start=None):
    joint = np.zeros((len(record), len(scenery)))
    for path in itertools.product(range(len(scenery)), repeat=len(record)):
        weight = path_probability(path, pmf)
        weight *= 1 / len(scenery) if start is None else path[0] == start
        for site, colour in zip(path, record, strict=True):
            if colour >= 0:
                weight *= 1 - misread if scenery[site] == colour else misread / (num_colours - 1)
        joint[range(len(record)), path] += weight
    return joint[0].sum(), joint / joint[0].sum()


def forward(symbols, states, matrix, emit):
    """The log of the total weight of the paths from state 0, in float64."""
    weights, total = np.eye(len(states))[0], 0.0
    for time in range(len(symbols)):
        weights = (matrix @ weights) * [emit(time, state) for state in states]
        total += math.log(weights.sum())
        weights /= weights.sum()
    return total


def false_match_chance(pattern, pmf, num_colours):
    total = 0.0
    for moves in itertools.product(range(-2, 3), repeat=len(pattern) - 1):
        path = [0, *itertools.accumulate(moves)]
        if len(set(zip(path, pattern, strict=True))) == len(set(path)):
            total += path_probability(path, pmf) / num_colours ** len(set(path))
    return total


def is_delta_path(path, budget):
    odd = [abs(b - a) for a, b in itertools.pairwise(path) if abs(b - a) != 1]
    return len(odd) <= budget and sum(odd) <= budget


def delta_paths(num_steps, budget):
    reach = max(budget, 1)
    moves = itertools.product(range(-reach, reach + 1), repeat=num_steps)
    paths = ([0, *itertools.accumulate(steps)] for steps in moves)
    return [path for path in paths if is_delta_path(path, budget)]


def event_f(scenery, radius, length, gap, budget, bound):
    middle, last = len(scenery) // 2, radius - gap
    pattern = list(scenery[middle + last - length + 1 : middle + last + 1])
    for shape, start in itertools.product(
        delta_paths(length - 1, budget), range(-bound, bound + 1)
    ):
        path = np.add(shape, start)
        reads = abs(path).max() <= bound and list(scenery[middle + path]) == pattern
        if reads and (abs(path).max() > radius or not -21 * budget <= path[-1] - last <= budget):
            return False
    return True


def edit_distance(first, second):
    row = list(range(len(second) + 1))
    for i, a in enumerate(first):
        previous, row = row, [i + 1]
        for j, b in enumerate(second):
            row.append(min(previous[j] + (a != b), previous[j + 1] + 1, row[j] + 1))
    return row[-1]


def stretches(scenery):
    ends = itertools.combinations_with_replacement(range(len(scenery) + 1), 2)
    return {tuple(scenery[i:j][::order]) for i, j in ends for order in (1, -1)}


class Walked(NamedTuple):
    visited: np.ndarray
    path: np.ndarray
    record: np.ndarray


def walk(seed, length, eps, decay, colours=(0.2,) * 5, misread=0.0, best_of=1):
    """A walk from NumPy's generator, whose path counts from the leftmost site visited.

    Of `best_of` paths it takes the one that passes its least visited inner site most often. A site
    that was passed once or twice cannot be recovered, so this lets a test ask for all of them.
    """
    rng, sizes = np.random.default_rng(seed), np.arange(-60, 61)
    probs = np.array([*map(exponential_tail(eps, decay), sizes)])
    paths = rng.choice(sizes, (best_of, length), p=probs / probs.sum()).cumsum(axis=1)
    path = max(paths, key=lambda x: np.bincount(x - x.min())[2:-2].min())
    path = path - path.min()
    visited = rng.choice(len(colours), path.max() + 1, p=colours).astype(np.int32)
    shifts = rng.integers(1, len(colours), length) * (rng.random(length) < misread)
    return Walked(visited, path, (visited[path] + shifts) % len(colours))
