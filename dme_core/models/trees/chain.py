"""One chain of the tree sampler: the mutable state, and a Python face for its kernels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.anchor import WorkingRegression
from dme_core.models.numerics.noise import NoisePrior
from dme_core.models.numerics.vectors import aligned_zeros, padded_length
from dme_core.models.runner import Draws
from dme_core.models.settings import Settings
from dme_core.models.trees.collapsed import Collapsed, collapsed_workspace
from dme_core.models.trees.draws import ForestDraws, record_width
from dme_core.models.trees.indexed import Indexed, indexed_workspace
from dme_core.models.trees.moves import MOVE, Forest
from dme_core.models.trees.positions import HARD_CUTS, SOFT_CUTS, Positions
from dme_core.models.trees.prior import HYPER, TreePrior, growth_odds
from dme_core.models.trees.rows import Rows
from dme_core.models.trees.structure import RULE, SPLIT_NODES, TREE
from dme_core.models.trees.sweep import Kept, Model, sweep_collapsed, sweep_indexed
from dme_core.terms import ModelData

DEFAULT_TREES = 20
PLAIN_TREES, PLAIN_K = 200, 2.0
MEAN_BANDWIDTH = 0.1
SCALE_PRIOR = 0.1
# For these first sweeps every predictor is as likely, so that none is shut out before it is tried.
_OPEN_SWEEPS = 32


@dataclass(frozen=True, eq=False)
class TreeModel:
    """What the chains of one fit share."""

    regression: WorkingRegression
    positions: Positions
    placed: Array
    prior: TreePrior
    noise: NoisePrior
    trees: int

    @classmethod
    def of(cls, data: ModelData, regression: WorkingRegression, settings: Settings) -> "TreeModel":
        hard = settings.expansion != "soft_trees"
        plain = settings.expansion == "trees" and not data.formula.terms
        k = settings.k or (PLAIN_K if plain else None)
        trees = settings.trees or (PLAIN_TREES if plain else DEFAULT_TREES)
        trees *= settings.expansion != "none"
        codes = data.predictors.encode(data.table)
        levels = np.array([len(names or ()) for names in data.predictors.levels], np.int64)
        positions = Positions.learn(codes, levels, binned=hard)
        half_range = np.ptp(regression.target[: regression.rows]) / 2
        prior = TreePrior(
            levels=levels,
            cuts=HARD_CUTS if hard else SOFT_CUTS,
            growth_odds=growth_odds(),
            mean_bandwidth=0.0 if hard else MEAN_BANDWIDTH,
            scale=float(half_range / k) if k else SCALE_PRIOR,
            learns_scale=bool(trees and not k),
            sparse=bool(trees and not k),
        )
        placed = positions.of(codes, padded_length(len(regression.target)))
        noise = NoisePrior(1.0, float(regression.degrees_of_freedom))
        return cls(regression, positions, placed, prior, noise, trees)

    @property
    def is_indexed(self) -> bool:
        return self.trees > 0 and self.prior.mean_bandwidth == 0 and not self.prior.learns_scale

    @property
    def sweep_cost(self) -> float:
        """Very roughly, in nanoseconds: it sizes the chunks and the cap, the same on any machine."""
        rows, columns = self.regression.basis.shape
        per_tree = 0.2 if self.is_indexed else 1.5 + 0.13 * min(columns, 64)
        return (rows + 1_000) * (self.trees * per_tree + 0.2 * columns + 1)

    @cached_property
    def anchor(self) -> Array:
        basis = self.regression.basis
        anchor = aligned_zeros((basis.shape[1], self.placed.shape[1]))
        anchor[:, : len(basis)] = basis.T * np.sqrt(self.regression.weights)
        return anchor

    @cached_property
    def bins(self) -> Array:
        bins = aligned_zeros(self.placed.shape, np.uint8)
        for variable in np.flatnonzero(self.prior.levels == 0):
            bins[variable] = np.rint(self.placed[variable] * self.prior.cuts)
        return bins

    def chain(self, rng: np.random.Generator) -> "TreeChain":
        return TreeChain(self, rng)

    def freeze(self, states: list[Array]) -> ForestDraws | None:
        return ForestDraws.of(states, self.positions, self.regression.scale) if self.trees else None


class TreeChain:
    def __init__(self, shared: TreeModel, rng: np.random.Generator) -> None:
        self.shared, self.rng = shared, rng
        regression, prior = shared.regression, shared.prior
        self.forest = _empty_forest(shared.trees, prior, rng)
        self.root = np.sqrt(regression.weights)
        length = shared.placed.shape[1:]
        self.rows = Rows(shared.placed, aligned_zeros(length), shared.anchor, aligned_zeros(length))
        self.rows.root[: regression.rows] = self.root[: regression.rows]
        self.rows.residual[: len(self.root)] = self.root * regression.target
        self.shift = np.zeros(len(shared.anchor))
        self.weighted = bool((self.root[: regression.rows] != 1).any())
        self.work: Indexed | Collapsed = (
            indexed_workspace(shared.trees, shared.bins, self.rows)
            if shared.is_indexed
            else collapsed_workspace(shared.trees, self.rows)
        )
        self.reweighted = True
        self.sweeps = 0

    def advance(self, draws: int, thin: int) -> Draws:
        regression = self.shared.regression
        kept = self._sweep(draws, thin)
        rows = regression.rows
        predictor = kept.residuals[:, :rows] * (-regression.scale / self.root[:rows])
        predictor += regression.base + regression.scale * regression.target[:rows]
        states = np.empty(draws, object)
        words = kept.words[: kept.starts[-1]].copy()
        for draw in range(draws):
            states[draw] = words[kept.starts[draw] : kept.starts[draw + 1]]
        traces = {"sigma": kept.hypers["sigma"] * regression.sigma_unit}
        if self.shared.prior.learns_scale:
            traces["expansion_scale"] = kept.hypers["scale"] * regression.scale
        return traces | {
            "raw_coefficients": regression.coefficients(kept.shifts),
            "state": states,
            "predictor": predictor,
        }

    def _sweep(self, draws: int, thin: int) -> Kept:
        shared, prior = self.shared, self.shared.prior
        if self.sweeps < _OPEN_SWEEPS:
            prior = prior._replace(sparse=False)
        capacity = draws * (1 + shared.trees * SPLIT_NODES)
        words = np.empty((capacity, record_width(prior.levels)), np.uint32)
        kept = Kept(
            np.empty((draws, len(self.root)), np.float32),
            np.empty((draws, len(self.shift))),
            np.empty(draws, HYPER),
            words,
            words.view(np.float32),
            np.zeros(draws + 1, np.int64),
        )
        model = Model(prior, shared.noise, self.rows, self.shift, np.zeros(len(self.shift)))
        if isinstance(self.work, Indexed):
            root = self.rows.root if self.weighted else None
            sweep_indexed(
                self.forest, model, self.work, root, self.reweighted, thin, kept, self.rng
            )
        else:
            sweep_collapsed(self.forest, model, self.work, self.reweighted, thin, kept, self.rng)
        self.reweighted = False
        self.sweeps += draws * thin
        return kept


def _empty_forest(count: int, prior: TreePrior, rng: np.random.Generator) -> Forest:
    trees, hyper = np.zeros(count, TREE), np.zeros(1, HYPER)
    trees["bandwidth"] = rng.exponential(prior.mean_bandwidth, count)
    # Chains start from different scales, so that their agreement means something.
    scale = rng.uniform(0.2, 1.0) if prior.learns_scale else prior.scale
    hyper[0] = (1.0, scale, len(prior.levels))
    rules = np.zeros((count, SPLIT_NODES + 1), RULE)
    return Forest(trees, rules, np.zeros(len(prior.levels), np.int64), hyper, np.zeros(1, MOVE))
