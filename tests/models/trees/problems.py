"""Small problems with a proper prior, and the one place that hands them to the sampler."""

from dataclasses import dataclass, replace

import numpy as np

from dme_core.models.anchor import WorkingRegression
from dme_core.models.numerics.noise import NoisePrior
from dme_core.models.numerics.vectors import aligned_zeros, padded_length
from dme_core.models.trees.chain import TreeChain
from dme_core.models.trees.model import TreeModel
from dme_core.models.trees.positions import Positions
from dme_core.models.trees.prior import TreePrior, growth_odds
from tests.models.trees import naive

# A prior for each way of updating a tree.
UPDATES = {
    "soft": naive.Prior(mean_bandwidth=0.1, learns_scale=True, sparse=True),
    "hard": naive.Prior(learns_scale=True, sparse=True),
    "indexed": naive.Prior(),
}


@dataclass(frozen=True)
class Problem:
    """outcome ~ N(matrix @ β + forest, σ²/weights), and β ~ N(0, σ²)."""

    prior: naive.Prior
    positions: np.ndarray  # (predictors, rows)
    matrix: np.ndarray
    weights: np.ndarray
    outcome: np.ndarray

    @classmethod
    def random(cls, prior, rng, rows=10, columns=2, weight=None):
        """The anchor's last column is a predictor, so that anchor and trees compete."""
        steps = [(levels, 1) if levels else (prior.cuts + 1, prior.cuts) for levels in prior.levels]
        positions = np.array([rng.integers(count, size=rows) / top for count, top in steps])
        matrix = rng.normal(size=(rows, columns)) / columns
        matrix[:, 0], matrix[:, -1] = 0.7, positions[0]
        weights = np.full(rows, weight) if weight else rng.uniform(0.2, 2.5, rows)
        return cls(prior, positions, matrix, weights, rng.normal(size=rows))

    def mean(self, trees, coefficients):
        return self.matrix @ coefficients + naive.forest_fit(trees, self.positions, self.prior.cuts)

    def observing(self, mean, sigma, rng):
        return replace(self, outcome=rng.normal(mean, sigma / np.sqrt(self.weights)))

    def chain(self, rng, odds_factor=1.0):
        """A chain past its opening sweeps. Any other `odds_factor` breaks its acceptance ratios."""
        prior, (rows, columns) = self.prior, self.matrix.shape
        basis = np.vstack([self.matrix, np.eye(columns)])
        weights = np.append(self.weights, np.ones(columns))
        whitening = np.linalg.inv(np.linalg.cholesky(basis.T * weights @ basis)).T
        regression = WorkingRegression(
            rows=rows,
            basis=basis @ whitening,
            target=np.append(self.outcome, np.zeros(columns)),
            weights=weights,
            noise=NoisePrior(float(prior.learns_sigma), float(rows)),
            scale=1.0,
            base=np.zeros(rows),
            base_coefficients=np.zeros(columns),
            to_coefficients=whitening,
            sigma_unit=1.0,
        )
        levels = np.array(prior.levels, np.int64)
        placed = aligned_zeros((len(levels), padded_length(rows + columns)))
        placed[:, :rows] = self.positions
        model = TreeModel(
            regression=regression,
            positions=Positions(levels, (), binned=False),
            placed=placed,
            prior=TreePrior(
                levels=levels,
                cuts=prior.cuts,
                growth_odds=odds_factor * growth_odds(prior.base, prior.power, prior.max_depth),
                mean_bandwidth=prior.mean_bandwidth,
                scale=prior.scale,
                learns_scale=prior.learns_scale,
                sparse=prior.sparse,
            ),
            trees=prior.trees,
        )
        chain = TreeChain(model, rng)
        chain.advance(1, 100)
        return chain


def state_of(chain, prior):
    """The chain's present state, in the twin's terms."""
    trees = []
    for record, slots in zip(chain.forest.trees, chain.forest.rules, strict=True):
        nodes = record["splits"][: record["size"]].tolist()
        variables, cuts = slots["variable"].tolist(), slots["cut"].tolist()
        rules = {}
        for node in nodes:
            division, levels = cuts[node], prior.levels[variables[node]]
            if levels:
                bits = int.from_bytes(slots["subset"][node].astype("<u4").tobytes(), "little")
                division = frozenset(level for level in range(levels) if bits >> level & 1)
            rules[node] = variables[node], division
        values = record["value"].tolist()
        leaves = {leaf: values[leaf] for leaf in naive.leaves(rules)}
        trees.append(naive.Tree(rules, float(record["bandwidth"]), leaves))
    hyper = chain.forest.hyper[0]
    return naive.State(trees, *(float(hyper[name]) for name in ("sigma", "scale", "concentration")))
