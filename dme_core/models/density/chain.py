"""One chain of density regression, by completing each row with its rejected proposals."""

from functools import partial

import numpy as np

from dme_core.arrays import Floats
from dme_core.models.density.model import DensityModel
from dme_core.models.density.proposals import Proposals, draw_proposals, lay_out
from dme_core.models.density.tilt import KNOTS, Scratch, fill_moments, fill_table
from dme_core.models.numerics.cholesky import draw_gaussian, integrate_gaussian
from dme_core.models.numerics.latents import no_latents
from dme_core.models.numerics.noise import NoisePrior, draw_sigma
from dme_core.models.numerics.vectors import aligned_zeros, padded_length
from dme_core.models.pooling import Pooled
from dme_core.models.runner import Draws
from dme_core.models.sampler import Sampler
from dme_core.models.settings import Settings
from dme_core.models.trees.chain import empty_forest
from dme_core.models.trees.collapsed import collapsed_workspace
from dme_core.models.trees.draws import record_width
from dme_core.models.trees.prior import HYPER
from dme_core.models.trees.reweighting import Working
from dme_core.models.trees.rows import Rows
from dme_core.models.trees.structure import SPLIT_NODES
from dme_core.models.trees.sweep import Kept, Model, sweep_collapsed
from dme_core.terms import ModelData


def density_sampler(data: ModelData, pooled: Pooled, settings: Settings) -> Sampler:
    model = DensityModel.of(data, pooled, settings)
    return Sampler(partial(DensityChain, model), model.freeze, model.sweep_cost)


class ProbitForest:
    """The forest, as a probit regression of acceptance on the proposals' x and z."""

    def __init__(self, shared: DensityModel, rng: np.random.Generator) -> None:
        self.shared, self.rng = shared, rng
        self.forest = empty_forest(shared.trees, shared.prior, rng)
        self._store = aligned_zeros((len(shared.prior.levels) + 3, padded_length(shared.budget)))
        self._owner = np.empty(shared.budget, np.uint32)
        width = record_width(shared.prior.levels)
        words = np.zeros((1 + shared.trees * SPLIT_NODES, width), np.uint32)
        nothing = np.empty((1, 0), np.float32)
        hypers, starts = np.empty(1, HYPER), np.array([0, 1])
        self._kept = Kept(nothing, np.empty((1, 0)), hypers, words, words.view(np.float32), starts)
        none = nothing[0]
        self._working = Working(no_latents(), none, none, none, nothing, np.empty((1, 0)))
        self.rows = Rows(self._store, self._store[0], self._store[:0], self._store[0])
        self._work = collapsed_workspace(shared.trees, self.rows)
        self.words = words[:1]  # the present forest, as recorded

    def take(self, proposals: Proposals) -> None:
        length = padded_length(int(proposals.counts.sum()))
        store = self._store.ravel()[: len(self._store) * length].reshape(-1, length)
        positions, (root, residual, fit) = store[:-3], store[-3:]
        lay_out(positions, root, residual, proposals, self.shared.placed, self._owner)
        self.rows = Rows(positions, root, store[:0], residual)
        self._work = self._work._replace(fit=fit)

    def update(self) -> None:
        none, kept = np.empty(0), self._kept
        model = Model(self.shared.prior, NoisePrior(0.0, 0.0), self.rows, self._working, none, none)
        sweep_collapsed(self.forest, model, self._work, True, 1, kept, self.rng)
        self.words = kept.words[: kept.starts[1]]


class DensityChain:
    def __init__(self, shared: DensityModel, rng: np.random.Generator) -> None:
        self.shared, self.rng = shared, rng
        rows, columns = shared.basis.shape
        self.outcome = shared.regression.target
        self.probit = ProbitForest(shared, rng)
        self.shift, self.centres, self.sigma = np.zeros(columns), np.zeros(rows), 1.0
        self.table, self._scratch = aligned_zeros((rows, KNOTS)), Scratch.new()
        self.proposals, self._spare = (Proposals.new(rows, shared.budget) for _ in range(2))
        self._tabulate()
        while not self.redraw_proposals():
            pass

    def advance(self, draws: int, thin: int) -> Draws:
        regression = self.shared.regression
        means, shifts = np.empty((draws, len(self.outcome))), np.empty((draws, len(self.shift)))
        states, (scales, counts) = np.empty(draws, object), np.empty((2, draws))
        for draw in range(draws):
            for _ in range(thin):
                self.sweep()
            means[draw], shifts[draw] = self.centres + self._moments(self.centres)[1], self.shift
            states[draw] = self.probit.words.copy(), self.shift, self.sigma
            scales[draw] = self.probit.forest.hyper[0]["scale"]
            counts[draw] = self.proposals.counts.mean()
        departures = regression.scale * self.shared.departures(shifts)
        traces = {"expansion_scale": scales} if self.shared.prior.learns_scale else {}
        return traces | {
            "rejections": counts - 1,
            "raw_coefficients": regression.base_coefficients + departures,
            "state": states,
            "predictor": regression.base + regression.scale * means,
        }

    def sweep(self) -> None:
        self.probit.update()
        self._tabulate()
        self._update_normal()
        self.redraw_proposals()

    def _tabulate(self) -> None:
        words, levels, placed = self.probit.words, self.shared.positions.levels, self.shared.placed
        fill_table(self.table, words, words.view(np.float32), levels, placed, 0, self._scratch)

    def _moments(self, centres: Floats) -> tuple[Floats, Floats]:
        masses, pulls = np.empty((2, len(centres)))
        fill_moments(
            masses, pulls, self.table, self.shared.knots, centres, self.sigma, self._scratch
        )
        return masses, pulls

    def redraw_proposals(self) -> bool:
        """A Metropolis step, in which only the prior on their number can refuse fresh ones."""
        shared, fresh, rng = self.shared, self._spare, self.rng
        table, knots = self.table, shared.knots
        if not draw_proposals(fresh, self.outcome, table, knots, self.centres, self.sigma, rng):
            return False
        loss = shared.toll(fresh.counts.sum()) - shared.toll(self.proposals.counts.sum())
        if loss > rng.standard_exponential():
            return False
        self.proposals, self._spare = fresh, self.proposals
        self.probit.take(fresh)
        return True

    def _update_normal(self) -> None:
        """σ and then the coefficients, from every proposal."""
        basis, (_, _, counts, sums, squares) = self.shared.basis, self.proposals
        spread = squares.sum() + self.centres @ (counts * self.centres - 2 * sums)
        self.sigma = draw_sigma(self.sigma, spread, NoisePrior(1.0, counts.sum()), self.rng)
        self._scratch.centres[:] = np.inf
        columns = len(self.shift)
        system = np.vstack([(basis.T * counts) @ basis, sums @ basis]) / self.sigma**2
        system[:columns] += np.eye(columns)
        integrate_gaussian(system, columns)
        draw_gaussian(system, columns, self.rng)
        self.shift = system[columns].copy()
        self.centres = basis @ self.shift
