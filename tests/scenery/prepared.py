import math

import numpy as np

from jaxvlmc.scenery.practical.readings import Budget, prepare
from tests.oracles import scenery as oracle


def prepared(*records, eps=0.05, decay=1.5, colours=5):
    pmf = np.array([*map(oracle.exponential_tail(eps, decay), range(40))])
    records = [np.asarray(x, np.int32) for x in records]
    return prepare(records, colours, pmf, 0.0, 0, Budget(math.inf))
