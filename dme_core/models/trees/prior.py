"""The prior on a forest, and the updates of its hyperparameters. docs/models.md states it."""

import math
from typing import NamedTuple

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel
from dme_core.models.trees.structure import MAX_DEPTH, Record, subset_words


class TreePrior(NamedTuple):
    """Scales are in the units of the standardised response."""

    levels: Array  # of each predictor; zero for a numeric one
    cuts: int  # the number of places where a numeric predictor can be cut
    growth_odds: Floats  # by depth: the prior's odds of a split with two leaves against one leaf
    mean_bandwidth: float  # zero for hard trees
    scale: float  # of the prior on the forest's standard deviation; that deviation if it is fixed
    learns_scale: bool
    sparse: bool


# What is sampled besides trees and coefficients. A leaf's prior variance is scale²/trees.
HYPER = np.dtype([("sigma", np.float64), ("scale", np.float64), ("concentration", np.float64)])
# The scale's prior ends at this many times its own scale, where wide gates would only be
# cancelling one another.
MIN_SCALE, MAX_SCALE = 1e-5, 30.0


def growth_odds(base: float = 0.95, power: float = 2.0, max_depth: int = MAX_DEPTH) -> Floats:
    depth = np.arange(MAX_DEPTH + 2)
    splits = np.where(depth < max_depth, base / (1.0 + depth) ** power, 0.0)
    return splits[:-1] * (1 - splits[1:]) ** 2 / (1 - splits[:-1])


@kernel()
def draw_below(count: int, rng: np.random.Generator) -> int:
    return int(rng.random() * count)


@kernel()
def draw_variable(
    prior: TreePrior, concentration: float, uses: Array, rng: np.random.Generator
) -> int:
    """Given the other splits' `uses`: the Dirichlet weights integrate out to a Pólya urn."""
    if prior.sparse:
        ticket = rng.random() * (concentration + uses.sum())
        for variable in range(len(uses)):
            ticket -= uses[variable]
            if ticket < 0:
                return variable
    return draw_below(len(uses), rng)


@kernel()
def divides_levels(rule: Record, levels: int) -> bool:
    """Whether a factor's rule sends at least one level each way."""
    some_left = some_right = False
    for word in range(subset_words(levels)):
        in_use = (1 << min(32, levels - 32 * word)) - 1
        right = np.int64(rule.subset[word]) & in_use
        some_left |= right != in_use
        some_right |= right != 0
    return some_left and some_right


@kernel()
def draw_division(rule: Record, prior: TreePrior, rng: np.random.Generator) -> None:
    """A uniform cut, or a uniform way to divide the levels, for the rule's variable."""
    levels = prior.levels[rule.variable]
    if levels == 0:
        rule.cut = draw_below(prior.cuts, rng)
        return
    while True:
        for word in range(subset_words(levels)):
            rule.subset[word] = draw_below(1 << 32, rng)
        if divides_levels(rule, levels):
            return


@kernel()
def _log_concentration_density(concentration: float, uses: Array) -> float:
    """Of log a, when a/(a + predictors) is Beta(2, 1).

    With more mass near zero, a forest that has nothing to fit gathers on one predictor, and then
    takes hundreds of sweeps to notice the others.
    """
    share = concentration / len(uses)
    total = 2 * np.log(share) - 3 * np.log1p(share)
    for used in uses:
        if used:
            total += math.lgamma(share + used) - math.lgamma(share)
    return total + math.lgamma(concentration) - math.lgamma(concentration + uses.sum())


@kernel()
def update_concentration(hyper: Record, uses: Array, rng: np.random.Generator) -> None:
    proposal = hyper.concentration * np.exp(1.5 * rng.standard_normal())
    gain = _log_concentration_density(proposal, uses)
    gain -= _log_concentration_density(hyper.concentration, uses)
    if gain > -rng.standard_exponential():
        hyper.concentration = proposal


class ScaleLikelihood(NamedTuple):
    """exp(linear·s - quadratic·s²/2 - inverse/2s²) / s^power, for the forest's scale s."""

    power: float
    inverse: float
    linear: float
    quadratic: float


@kernel()
def _log_scale_density(log_scale: float, prior_scale: float, shape: ScaleLikelihood) -> float:
    scale = np.exp(log_scale)
    if not MIN_SCALE < scale / prior_scale < MAX_SCALE:
        return -np.inf
    return (
        (1 - shape.power) * log_scale
        - np.log1p((scale / prior_scale) ** 2)
        + scale * (shape.linear - shape.quadratic * scale / 2)
        - shape.inverse / (2 * scale**2)
    )


@kernel()
def draw_scale(
    scale: float, prior_scale: float, shape: ScaleLikelihood, rng: np.random.Generator
) -> float:
    """One slice-sampling step on the logarithm, shrinking a wide window (Neal 2003)."""
    now = np.log(scale)
    height = _log_scale_density(now, prior_scale, shape) - rng.standard_exponential()
    low = now - 8 * rng.random()
    high = low + 8
    for _ in range(100):
        proposal = low + (high - low) * rng.random()
        if _log_scale_density(proposal, prior_scale, shape) > height:
            return np.exp(proposal)
        low, high = (proposal, high) if proposal < now else (low, proposal)
    return scale
