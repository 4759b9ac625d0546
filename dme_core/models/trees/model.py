"""What the chains of one tree fit share: the prior, and the table in the kernels' form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.anchor import WorkingRegression
from dme_core.models.numerics.latents import LOGISTIC
from dme_core.models.numerics.vectors import aligned_zeros, padded_length
from dme_core.models.pooling import Pooled
from dme_core.models.settings import Settings
from dme_core.models.trees.collapsed import MAX_COLLAPSED
from dme_core.models.trees.draws import ForestDraws
from dme_core.models.trees.positions import HARD_CUTS, SOFT_CUTS, Positions
from dme_core.models.trees.prior import TreePrior, growth_odds
from dme_core.terms import ModelData

DEFAULT_TREES = 20
PLAIN_TREES, PLAIN_K = 200, 2.0
MEAN_BANDWIDTH = 0.1
SCALE_PRIOR = 0.1  # in SDs of the anchor's noise


@dataclass(frozen=True, eq=False)
class TreeModel:
    regression: WorkingRegression
    positions: Positions
    placed: Array
    prior: TreePrior
    trees: int

    @classmethod
    def of(
        cls, data: ModelData, pooled: Pooled, regression: WorkingRegression, settings: Settings
    ) -> "TreeModel":
        """The anchor alone is a forest of no trees."""
        hard = settings.expansion != "soft_trees"
        plain = settings.expansion == "trees" and not data.formula.terms
        k = settings.k or (PLAIN_K if plain else None)
        trees = settings.trees or (PLAIN_TREES if plain else DEFAULT_TREES)
        trees *= settings.expansion != "none"
        codes = data.predictors.encode(data.table)
        levels = np.array([len(names or ()) for names in data.predictors.levels], np.int64)
        positions = Positions.learn(codes, levels, binned=hard)
        prior = TreePrior(
            levels=levels,
            cuts=HARD_CUTS if hard else SOFT_CUTS,
            growth_odds=growth_odds(),
            mean_bandwidth=0.0 if hard else MEAN_BANDWIDTH,
            scale=float(regression.half_range / k if k else SCALE_PRIOR * regression.unit),
            learns_scale=bool(trees and not k),
            sparse=bool(trees and not k),
        )
        placed = positions.of(codes[pooled.source], padded_length(len(regression.target)))
        return cls(regression, positions, placed, prior, trees)

    @property
    def is_indexed(self) -> bool:
        return self.trees > 0 and self.prior.mean_bandwidth == 0 and not self.prior.learns_scale

    @property
    def sweep_cost(self) -> float:
        (rows, columns), latents = self.regression.basis.shape, self.regression.latents
        per_tree = 0.2 if self.is_indexed else 1.5 + 0.13 * min(columns, MAX_COLLAPSED)
        cost = (rows + 1_000) * (self.trees * per_tree + 0.2 * columns + 1)
        if latents.kind == LOGISTIC:
            return cost + rows * (100 + 0.03 * columns**2)
        return cost + 15 * latents.trials.sum()

    @cached_property
    def anchor(self) -> Array:
        return self._as_rows(self.regression.basis * np.sqrt(self.regression.weights)[:, None])

    @cached_property
    def unweighted_anchor(self) -> Array:
        return self._as_rows(self.regression.basis)

    @cached_property
    def bins(self) -> Array:
        bins = aligned_zeros(self.placed.shape, np.uint8)
        for variable in np.flatnonzero(self.prior.levels == 0):
            bins[variable] = np.rint(self.placed[variable] * self.prior.cuts)
        return bins

    def _as_rows(self, basis: Floats) -> Array:
        padded = aligned_zeros((basis.shape[1], self.placed.shape[1]))
        padded[:, : len(basis)] = basis.T
        return padded

    def freeze(self, states: list[Array]) -> ForestDraws | None:
        return ForestDraws.of(states, self.positions, self.regression.scale) if self.trees else None
