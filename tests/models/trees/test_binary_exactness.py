"""With binary latents, trials and offsets, the tree sampler still draws from its posterior."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from dme_core.models.numerics.latents import LOGISTIC, PROBIT, Latents
from dme_core.models.trees.chain import TreeChain
from tests.models.trees import checks, naive
from tests.models.trees.problems import UPDATES, Problem, state_of
from tests.monte_carlo import assert_none_fail, by_name, failures, z_scores

TRIALS = np.array([1.0, 1, 1, 2, 3, 6])
OFFSET = np.array([0.0, -1.5, 2, 0.5, -0.5, 1])
LINKS = {"logistic": (LOGISTIC, special.expit), "probit": (PROBIT, special.ndtr)}


def geweke(prior, kind, chance_of, columns=2, draws=1_000):
    """Sweeps that alternate with fresh outcomes must keep the prior."""
    rng = np.random.default_rng(6)
    problem = replace(Problem.random(prior, rng, len(TRIALS), columns), weights=TRIALS)
    gaussian, successes = problem.chain(rng).shared, np.zeros(len(TRIALS))
    regression = replace(gaussian.regression, latents=Latents(kind, successes, TRIALS, OFFSET))
    chain, found = TreeChain(replace(gaussian, regression=regression), rng), []
    kept = chain.advance(1, 100)
    for _ in range(draws):
        for _ in range(4):
            successes[:] = rng.binomial(
                TRIALS.astype(int), chance_of(kept["predictor"][0] + OFFSET)
            )
            kept = chain.advance(1, 2)
        coefficients, state = kept["raw_coefficients"][0], state_of(chain, prior)
        chance = chance_of(kept["predictor"][0] + OFFSET)
        own = {
            "misfit": 1
            + np.sum((successes - TRIALS * chance) ** 2 / TRIALS - chance * (1 - chance)),
            "intercept": 1 + coefficients[0],
            "intercept²": coefficients[0] ** 2,
            "slope²": coefficients[-1] ** 2,
        }
        found.append(naive.features(state, prior) | own)
    np.testing.assert_allclose(
        kept["predictor"][0], problem.mean(state.trees, coefficients), atol=0.01
    )
    return z_scores(by_name(found), checks.prior_features(prior) | dict.fromkeys(own, 1.0))


@pytest.mark.parametrize("family", LINKS)
@pytest.mark.parametrize("update", UPDATES)
def test_sweeps_between_fresh_outcomes_keep_the_prior(update, family):
    columns = 70 if update == "hard" else 2  # too wide to collapse
    assert_none_fail(geweke(UPDATES[update], *LINKS[family], columns))


def test_outcomes_from_the_other_link_are_caught():
    assert failures(geweke(UPDATES["indexed"], LOGISTIC, special.ndtr))
