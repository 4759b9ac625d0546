"""What each kind of expansion hands to the fit."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dme_core.models.posterior import DesignExpansion, Expansion
from dme_core.models.runner import Chain


class Sampler(NamedTuple):
    """A chain's draws hold "predictor" (on the pooled rows), "raw_coefficients", "state" (whatever
    `freeze` needs, one object a draw), and any number of traces, one number a draw.
    """

    chain: Callable[[np.random.Generator], Chain]
    freeze: Callable[[list[Any]], Expansion | DesignExpansion | None]
    sweep_cost: float  # rough nanoseconds by a formula, never a clock: it sizes chunks and the cap
    notes: tuple[str, ...] = ()  # plain sentences for the user, such as which approximation is used
