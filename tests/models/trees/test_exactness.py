"""The tree sampler draws from the posterior of its stated prior."""

from dataclasses import replace

import numpy as np
import pytest

from dme_core.models.trees.prior import growth_odds
from dme_core.models.trees.sweep import Model, _stretch_forest
from tests.models.trees import checks, naive
from tests.models.trees.problems import UPDATES, Problem, state_of
from tests.monte_carlo import assert_means_agree, assert_none_fail, calibration_scores

SOFT, HARD, INDEXED = UPDATES.values()
WIDE_FACTOR = {"levels": (0, 40, 2), "cuts": 255}
TINY = naive.Prior(levels=(0, 2), trees=1, cuts=3, max_depth=2, scale=1.0)
TWO_TINY = replace(TINY, trees=2, max_depth=1)


def test_the_default_odds_are_those_of_the_usual_prior():
    chance = naive.Prior(base=0.95, power=2.0, max_depth=6).split_chance
    nodes = [2**level for level in range(7)]
    odds = [chance(node) * (1 - chance(2 * node)) ** 2 / (1 - chance(node)) for node in nodes]
    np.testing.assert_allclose(growth_odds(), odds)


@pytest.mark.parametrize(
    "prior",
    [SOFT, replace(HARD, sparse=False, **WIDE_FACTOR), replace(INDEXED, **WIDE_FACTOR)],
    ids=UPDATES,
)
def test_without_data_the_chain_draws_from_the_prior(prior):
    assert_none_fail(checks.without_data(prior))


@pytest.mark.parametrize(
    ("prior", "shape"),
    [
        pytest.param(SOFT, {}, id="soft"),
        pytest.param(HARD, {"columns": 70}, id="hard, anchor too wide to collapse"),
        pytest.param(INDEXED, {}, id="indexed"),
    ],
)
def test_sweeps_between_fresh_outcomes_keep_the_prior(prior, shape):
    assert_none_fail(checks.geweke(replace(prior, learns_sigma=True), **shape))


@pytest.mark.parametrize(
    "prior",
    [
        pytest.param(replace(TINY, mean_bandwidth=0.1, cuts=2), id="one soft"),
        pytest.param(replace(TINY, learns_scale=True), id="one hard"),
        pytest.param(replace(TWO_TINY, learns_scale=True), id="two hard"),
        pytest.param(TINY, id="one indexed"),
        pytest.param(TWO_TINY, id="two indexed"),
    ],
)
def test_the_posterior_over_few_trees_is_the_enumerated_one(prior):
    assert_none_fail(checks.enumerated(prior))


def test_stretching_alone_draws_the_scale_given_the_leaves_proportions():
    rng = np.random.default_rng(5)
    problem = Problem.random(replace(SOFT, levels=(0,)), rng, rows=12, weight=4.0)
    problem = problem.observing(3 * problem.positions[0] ** 2, 1.0, rng)
    chain = problem.chain(rng)
    state, hyper = state_of(chain, problem.prior), chain.forest.hyper[0]
    shape = problem.mean(state.trees, np.zeros(2)) / state.scale
    covariance = np.diag(1 / problem.weights) + problem.matrix @ problem.matrix.T
    grid = np.linspace(0, 3, 601)[1::2]
    logs = [naive.log_normal_density(problem.outcome - s * shape, covariance) for s in grid]
    density = np.exp(logs) / (SOFT.scale**2 + grid**2)

    model = Model(
        chain.shared.prior,
        chain.shared.regression.noise,
        chain.rows,
        chain.working,
        chain.shift,
        np.zeros(2),
    )
    scales = np.empty(8_000)
    for draw in range(len(scales)):
        chain.work.fit[:12] = np.sqrt(problem.weights) * shape * hyper["scale"]
        _stretch_forest(chain.forest, model, chain.work, rng)
        scales[draw] = hyper["scale"]
    centre = np.average(grid, weights=density)
    assert_means_agree(
        {"mean": scales, "variance": (scales - centre) ** 2},
        {"mean": centre, "variance": np.average((grid - centre) ** 2, weights=density)},
    )


@pytest.mark.parametrize(("update", "weight"), [("soft", None), ("indexed", 1.0)])
def test_the_truth_ranks_uniformly_among_the_draws(update, weight):
    prior = replace(UPDATES[update], learns_sigma=True, power=1.5)

    def replicate(rng):
        problem = Problem.random(prior, rng, rows=20, weight=weight)
        state = naive.draw_state(prior, rng)
        coefficients = rng.normal(0, state.sigma, 2)
        mean = problem.mean(state.trees, coefficients)
        problem = problem.observing(mean, state.sigma, rng)
        chain = problem.chain(rng)
        chain.advance(1, 150)
        kept = chain.advance(15, 25)

        def quantities(mean, coefficients, sigma, splits):
            return {
                "mean": mean[..., 0],
                "contrast": mean[..., 1] - mean[..., 2],
                "misfit": (problem.outcome - mean) ** 2 @ problem.weights / sigma**2,
                "slope": coefficients[..., 1],
                "sigma": sigma,
                "splits": splits,
            }

        truth = quantities(mean, coefficients, state.sigma, sum(len(t.rules) for t in state.trees))
        splits = np.array([len(words) - 1 for words in kept["state"]])
        draws = quantities(kept["predictor"], kept["raw_coefficients"], kept["sigma"], splits)
        if prior.learns_scale:
            truth["scale"], draws["scale"] = state.scale, kept["expansion_scale"]
        return truth, draws

    assert_none_fail(calibration_scores(replicate, 400, np.random.default_rng(4)))
