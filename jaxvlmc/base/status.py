"""How a computation on traced data ended. Each replicate of a batch has its own status."""

import enum


class Status(enum.IntEnum):
    """Compare with a result's `status` array, as in `result.status == Status.OK`."""

    OK = 0
    MAX_STEPS = 1
    """The step limit came before convergence."""
    NOT_FINITE = 2
    """The objective or its gradient was infinite or NaN."""
    LEFT_BUFFER = 3
    """A walk left the sites that its scenery holds."""
    TOO_LARGE = 4
    """A tree reached the limit on its number of contexts, so a larger one may be better."""
    BAD_SYMBOL = 5
    """A symbol was outside the alphabet."""
