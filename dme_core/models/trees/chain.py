"""One chain of the tree sampler: the mutable state, and a Python face for its kernels."""

import numpy as np

from dme_core.models.numerics.latents import LOGISTIC
from dme_core.models.numerics.vectors import aligned_zeros
from dme_core.models.runner import Draws
from dme_core.models.trees.collapsed import Collapsed, collapsed_workspace
from dme_core.models.trees.draws import record_width
from dme_core.models.trees.indexed import Indexed, indexed_workspace
from dme_core.models.trees.model import TreeModel
from dme_core.models.trees.moves import MOVE, Forest
from dme_core.models.trees.prior import HYPER, TreePrior
from dme_core.models.trees.reweighting import Working
from dme_core.models.trees.rows import Rows
from dme_core.models.trees.structure import RULE, SPLIT_NODES, TREE
from dme_core.models.trees.sweep import Kept, Model, sweep_collapsed, sweep_indexed

# A chain starts with every predictor as likely, so that none is shut out before it is tried. The
# concentration takes some thirty sweeps to come down from here.
_OPEN_CONCENTRATION = 1e6


class TreeChain:
    def __init__(self, shared: TreeModel, rng: np.random.Generator) -> None:
        self.shared, self.rng = shared, rng
        regression, columns = shared.regression, len(shared.anchor)
        self.forest = empty_forest(shared.trees, shared.prior, rng)
        reweights = regression.latents.kind == LOGISTIC
        anchor = aligned_zeros(shared.anchor.shape) if reweights else shared.anchor
        length, root = shared.placed.shape[1:], np.sqrt(regression.weights)
        self.rows = Rows(shared.placed, aligned_zeros(length), anchor, aligned_zeros(length))
        self.rows.root[: regression.rows] = root[: regression.rows]
        self.rows.residual[: len(root)] = root * regression.target
        self.working = Working(
            regression.latents,
            regression.target[: regression.rows].astype(np.float32),
            np.empty(regression.rows, np.float32),
            np.empty(regression.rows, np.float32),
            shared.unweighted_anchor if reweights else anchor,
            np.zeros((columns + 1, columns)),
        )
        self.shift = np.zeros(columns)
        self.weighted = reweights or bool((root[: regression.rows] != 1).any())
        self.work: Indexed | Collapsed = (
            indexed_workspace(shared.trees, shared.bins, self.rows)
            if shared.is_indexed
            else collapsed_workspace(shared.trees, self.rows)
        )
        self.reweighted = True

    def advance(self, draws: int, thin: int) -> Draws:
        regression = self.shared.regression
        kept = self._sweep(draws, thin)
        predictor = np.multiply(kept.predictors, regression.scale, dtype=float)
        predictor += regression.base
        states = np.empty(draws, object)
        words = kept.words[: kept.starts[-1]].copy()
        for draw in range(draws):
            states[draw] = words[kept.starts[draw] : kept.starts[draw + 1]]
        traces = {}
        if regression.noise.scale:
            traces["sigma"] = kept.hypers["sigma"] * regression.sigma_unit
        if self.shared.prior.learns_scale:
            traces["expansion_scale"] = kept.hypers["scale"] * regression.scale
        return traces | {
            "raw_coefficients": regression.coefficients(kept.shifts),
            "state": states,
            "predictor": predictor,
        }

    def _sweep(self, draws: int, thin: int) -> Kept:
        shared, prior = self.shared, self.shared.prior
        capacity = draws * (1 + shared.trees * SPLIT_NODES)
        words = np.empty((capacity, record_width(prior.levels)), np.uint32)
        kept = Kept(
            np.empty((draws, shared.regression.rows), np.float32),
            np.empty((draws, len(self.shift))),
            np.empty(draws, HYPER),
            words,
            words.view(np.float32),
            np.zeros(draws + 1, np.int64),
        )
        scores = np.zeros(len(self.shift))
        model = Model(prior, shared.regression.noise, self.rows, self.working, self.shift, scores)
        if isinstance(self.work, Indexed):
            root = self.rows.root if self.weighted else None
            sweep_indexed(
                self.forest, model, self.work, root, self.reweighted, thin, kept, self.rng
            )
        else:
            sweep_collapsed(self.forest, model, self.work, self.reweighted, thin, kept, self.rng)
        self.reweighted = False
        return kept


def empty_forest(count: int, prior: TreePrior, rng: np.random.Generator) -> Forest:
    trees, hyper = np.zeros(count, TREE), np.zeros(1, HYPER)
    trees["bandwidth"] = rng.exponential(prior.mean_bandwidth, count)
    # Chains start from different scales, so that their agreement means something.
    scale = prior.scale * (rng.uniform(2, 10) if prior.learns_scale else 1)
    hyper[0] = (1.0, scale, _OPEN_CONCENTRATION * len(prior.levels))
    rules = np.zeros((count, SPLIT_NODES + 1), RULE)
    return Forest(trees, rules, np.zeros(len(prior.levels), np.int64), hyper, np.zeros(1, MOVE))
