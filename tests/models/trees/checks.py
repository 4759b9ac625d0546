"""Comparisons of the sampler with its twin, each of which gives z-scores by name."""

from collections import Counter
from functools import cache
from itertools import product

import numpy as np

from tests.models.trees import naive
from tests.models.trees.problems import Problem, state_of
from tests.monte_carlo import by_name, mean_and_error, z_scores


@cache
def prior_features(prior):
    rng = np.random.default_rng(0)
    return by_name(naive.features(naive.draw_state(prior, rng), prior) for _ in range(6_000))


def without_data(prior, odds_factor=1.0, draws=3_000):
    rng = np.random.default_rng(1)
    chain = Problem.random(prior, rng, weight=1e-12).chain(rng, odds_factor)
    found = []
    for _ in range(draws):
        chain.advance(1, 12)
        found.append(naive.features(state_of(chain, prior), prior))
    return z_scores(by_name(found), prior_features(prior))


def geweke(prior, odds_factor=1.0, draws=3_000, **shape):
    """Sweeps that alternate with fresh data must keep the prior (Geweke 2004)."""
    rng = np.random.default_rng(2)
    problem = Problem.random(prior, rng, rows=6, **shape)
    chain, rows = problem.chain(rng, odds_factor), len(problem.outcome)
    sigma, found = 1.0, []
    for _ in range(draws):
        for _ in range(4):
            # A fresh outcome is the present mean plus noise, so its residual is that noise.
            chain.rows.residual[:rows] = sigma * rng.standard_normal(rows)
            kept = chain.advance(1, 2)
            sigma = kept["sigma"][0]
        coefficients = kept["raw_coefficients"][0] / sigma
        state = state_of(chain, prior)
        own = {
            "misfit": np.mean((chain.rows.residual[:rows] / sigma) ** 2),
            "first coefficient²": coefficients[0] ** 2,
            "last coefficient²": coefficients[-1] ** 2,
            "coefficients²": np.mean(coefficients**2),
        }
        found.append(naive.features(state, prior) | own)
    return z_scores(by_name(found), prior_features(prior) | dict.fromkeys(own, 1.0))


def enumerated(prior, odds_factor=1.0, draws=6_000):
    """Against the exact posterior over forests, at a known σ."""
    rng = np.random.default_rng(3)
    problem = Problem.random(prior, rng, rows=14)
    truth = 2.0 * (problem.positions[0] > 0.5) * (1 - 2 * problem.positions[1])
    problem = problem.observing(truth, 1.0, rng)
    exact = Counter()
    for forest, chance in _exact_posterior(problem):
        for event in _events(forest):
            exact[event] += chance
    chain, seen = problem.chain(rng, odds_factor), []
    for _ in range(draws):
        chain.advance(1, 12)
        seen.append(_events([tree.rules for tree in state_of(chain, prior).trees]))
    scores = {}
    for event, chance in exact.items():
        if 0.01 < chance < 0.99:
            share, error = mean_and_error([event in events for events in seen])
            scores[event] = (share - chance) / max(error, np.sqrt(chance * (1 - chance) / draws))
    return scores


def _events(forest):
    """The whole forest, its size, and each of its rules: all regardless of the trees' order."""
    trees = [
        str([(node, v, sorted(d) if isinstance(d, frozenset) else d) for node, (v, d) in items])
        for items in (sorted(rules.items()) for rules in forest)
    ]
    rules = {item for rules in forest for item in rules.items()}
    return {str(sorted(trees)), f"{sum(map(len, forest))} splits", *rules}


def _exact_posterior(problem):
    """The scale and the bandwidth (of a lone tree) are integrated over their prior quantiles."""
    prior, grid = problem.prior, (np.arange(24) + 0.5) / 24
    scales = np.array([prior.scale])
    if prior.learns_scale:
        fine = (np.arange(60) + 0.5) / 60
        scales = prior.scale * np.tan(fine * np.arctan(30))
    bandwidths = -prior.mean_bandwidth * np.log(grid) if prior.mean_bandwidth else [0.0]
    rest = np.diag(1 / problem.weights) + problem.matrix @ problem.matrix.T
    forests, masses = [], []
    for members in product(list(naive.every_tree(prior)), repeat=prior.trees):
        forest, chances = zip(*members, strict=True)
        evidence = 0.0
        for bandwidth in bandwidths:
            trees = [naive.Tree(rules, bandwidth) for rules in forest]
            basis = np.hstack([naive.leaf_basis(t, problem.positions, prior.cuts) for t in trees])
            covariance = rest + np.multiply.outer(scales**2 / prior.trees, basis @ basis.T)
            evidence += np.exp(naive.log_normal_density(problem.outcome, covariance)).sum()
        forests.append(forest)
        masses.append(evidence * np.prod(chances))
    return zip(forests, np.array(masses) / sum(masses), strict=True)
