"""How many steps a traced program takes one after another."""

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr


def steps(jaxpr, unknown=np.inf):
    """The longest chain of loop steps. A loop of unknown length counts as `unknown` turns."""
    total = 0
    for equation in jaxpr.eqns:
        values = jax.tree.leaves(list(equation.params.values()))
        inner = [v for v in values if isinstance(v, ClosedJaxpr | Jaxpr)]
        deepest = max((steps(getattr(v, "jaxpr", v), unknown) for v in inner), default=0)
        turns = {"scan": equation.params.get("length"), "while": unknown}
        name = equation.primitive.name
        total += turns[name] * max(deepest, 1) if name in turns else deepest
    return total
