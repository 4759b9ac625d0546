"""The sampler against simulation from its prior, and its kernels against slow twins."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from dme_core.models.density.chain import DensityChain
from dme_core.models.density.model import DensityModel
from dme_core.models.density.tilt import GAMMA, KNOTS
from dme_core.models.inputs import checked_inputs
from dme_core.models.pooling import pool
from dme_core.models.sampling import sample
from dme_core.models.settings import Settings
from dme_core.models.trees.draws import ForestDraws
from tests.monte_carlo import assert_means_agree, by_name


def small_table(rows, seed=0):
    rng = np.random.default_rng(seed)
    x, group = rng.uniform(size=rows), rng.choice(list("abc"), rows)
    noise = rng.gamma(2, size=rows) * (1 + 2 * x) + 3 * (group == "a") * rng.normal(size=rows)
    return pd.DataFrame({"x": x, "group": group, "y": x + noise})


def naive_tilts(forest, codes):
    """By (draw, row, knot), through the trees' own evaluator on every pair of row and knot."""
    of_x = np.repeat(forest.positions.of(codes)[:, : len(codes)], KNOTS, axis=1)
    of_z = np.tile(np.linspace(0, 1, KNOTS), (len(of_x), len(codes)))
    levels = np.pad(forest.positions.levels, (0, len(of_x)))
    both = replace(forest, positions=replace(forest.positions, levels=levels), scale=1.0)
    values = both.at_positions(np.vstack([of_x, of_z]).astype(np.float32), of_x.shape[1])
    return special.ndtr(GAMMA + values(slice(None))).reshape(-1, len(codes), KNOTS)


@pytest.mark.parametrize("expansion", ["soft_trees", "trees"])
def test_densities_and_means_match_brute_force(expansion):
    table = small_table(300)
    settings = Settings(family="density", expansion=expansion, chains=1, draws=4, seed=1)
    posterior = sample("y ~ x + group", table, settings)
    density, matrix = posterior.expansion, posterior.data.matrix
    codes, z = posterior.data.predictors.encode(table), np.linspace(-16, 16, 6401)
    means = posterior.predictor_at()(slice(None))
    for draw, tilts in enumerate(naive_tilts(density.forest, codes)):
        centres = matrix @ density.departures[draw]
        heights = np.array([np.interp(z, density.knots, tilt) for tilt in tilts])
        heights *= stats.norm.pdf(z, centres[:, None], density.sigmas[draw])
        heights /= np.trapezoid(heights, z)[:, None]
        found = density.densities(codes, matrix, z, np.array([draw]))[0]
        np.testing.assert_allclose(found, heights, atol=1e-3)
        classical = posterior.classical
        expected = classical.fitted + classical.sigma * np.trapezoid(heights * z, z)
        np.testing.assert_allclose(means[draw], expected, atol=5e-4 * classical.sigma)
    # What the chain watched is what the frozen draws give.
    watched = np.linalg.lstsq(matrix, means.T)[0].T
    np.testing.assert_allclose(posterior.anchor_coefficients[0], watched, atol=1e-5)


class Tolled(DensityModel):
    """With a toll that a table of four rows can feel."""

    def toll(self, proposals):
        return 0.3 * max(proposals - 6, 0)


def simulate(model, tilts, centres, sigma, rng):
    """Outcomes by plain rejection sampling, and the number of proposals that they took."""
    outcome, count = np.empty(len(centres)), 0
    for row, tilt in enumerate(tilts):
        while True:
            count, outcome[row] = count + 1, rng.normal(centres[row], sigma)
            if rng.random() < np.interp(outcome[row], model.knots, tilt):
                break
    return outcome, count


def quantities(tilts, shift, sigma, outcome, count):
    return {
        "tilt": tilts[0, 16],
        "tilt squared": tilts[1, 5] ** 2,
        "contrast": (tilts[0, 3] - tilts[0, 28]) ** 2,
        "tilt and outcome": (tilts[2, -1] - tilts[2, 0]) * np.tanh(outcome[2]),
        "shift": shift[0],
        "shift squared": shift[1] ** 2,
        "shift and outcome": shift[0] * np.tanh(outcome[0]),
        "sigma": np.arctan(sigma),
        "outcome": np.tanh(outcome[1]) ** 2,
        "proposals": count,
    }


def test_geweke_the_chain_keeps_the_joint_distribution():
    """Sweeps alternate with fresh outcomes. The budget and the toll both bind often."""
    settings, rng = Settings(family="density", trees=2, k=2.5), np.random.default_rng(3)
    data, response = checked_inputs("y ~ x", small_table(4), settings)
    model = DensityModel.of(data, pool(data, response, merge=False), settings)
    model, codes = Tolled(**vars(model) | {"budget": 10}), data.predictors.encode(data.table)

    def tilts_of(words):
        return naive_tilts(ForestDraws.of(words, model.positions, 1.0), codes)

    # With no proposals to fit, the forest's own sampler, tested elsewhere, draws from its prior.
    blind, forests = DensityChain(model, rng), []
    blind.probit.take(blind.proposals)
    blind.probit.rows.root[:] = blind.probit.rows.residual[:] = 0
    for _ in range(8_000):
        blind.probit.update()
        forests.append(blind.probit.words.copy())
    forward = []
    for tilts in tilts_of(forests):
        shift, sigma = rng.normal(size=2), abs(rng.standard_cauchy())
        if tilts.min() > 1e-4 or tilts.mean(axis=1).min() > 1e-2:  # the rest overrun the budget
            outcome, count = simulate(model, tilts, model.basis @ shift, sigma, rng)
            if count <= model.budget and model.toll(count) <= rng.standard_exponential():
                forward.append(quantities(tilts, shift, sigma, outcome, count))

    chain, alternating = DensityChain(model, rng), []
    for _ in range(8_000):
        chain.sweep()
        tilts, proposals = tilts_of([chain.probit.words])[0], chain.proposals
        state = (chain.shift, chain.sigma, chain.outcome, proposals.counts.sum())
        alternating.append(quantities(tilts, *state))
        before = chain.outcome
        chain.outcome = simulate(model, tilts, chain.centres, chain.sigma, rng)[0]
        if not chain.redraw_proposals():  # outcomes and proposals are one Metropolis move
            chain.outcome = before
    assert_means_agree(by_name(alternating), by_name(forward))
