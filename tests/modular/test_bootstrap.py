import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from dme_core.errors import Cancelled, InputError
from dme_core.modular import (
    PrevalenceRate,
    PropensityEffect,
    TwoModules,
    TwoSamples,
    bootstrap,
    path,
)
from dme_core.samples import TWO_STAGE_SAMPLES


class Difference(TwoModules):
    """X has mean φ and Y has mean φ + ζ. The stated noise is wrong, and so is independence."""

    trusted_names, doubtful_names = ("level",), ("gap",)

    def __init__(self, shared_rows=False, rows=60):
        rng = np.random.default_rng(0)
        self.x, self.shared_rows = rng.normal(5, 3, rows), shared_rows
        self.outcome = self.x + rng.exponential(1, rows)

    def trusted_log_likelihood(self, phi):
        return -((self.x - phi) ** 2) / 2

    def doubtful_log_likelihood(self, zeta, phi, outcome):
        return -((outcome - phi - zeta) ** 2) / 2


def ready(kind, key):
    sample = TWO_STAGE_SAMPLES[key]
    return kind(sample.load(), **sample.roles)


def assert_moments(draws, mean, variance):
    draws = draws.ravel()
    for values, expected in ((draws, mean), ((draws - mean) ** 2, variance)):
        assert abs(values.mean() - expected) < 4 * values.std() / np.sqrt(len(draws))


@pytest.mark.parametrize("shared", [True, False])
def test_a_users_model_has_the_dirichlet_variance_of_paired_or_separate_means(shared):
    model = Difference(shared)
    x, y = model.x, model.outcome
    draws = bootstrap(model, seed=1, draws=500).draws
    assert_moments(draws[..., 1], x.mean(), x.var() / 61)
    variance = (y - x).var() if shared else x.var() + y.var()
    assert_moments(draws[..., 0], (y - x).mean(), variance / 61)


def test_the_two_samples_shortcut_gives_the_general_methods_draws():
    model = ready(TwoSamples, "two_samples")
    kept = ("trusted_names", "doubtful_names", "names", "outcome", "report", "start")
    densities = ("trusted_log_likelihood", "doubtful_log_likelihood", "doubtful_log_prior")
    general = type("General", (TwoModules,), {key: getattr(model, key) for key in kept + densities})
    ours, theirs = (bootstrap(each, seed=1, draws=20).draws for each in (model, general()))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_prevalence_matches_a_loop_over_statsmodels():
    model, rng = ready(PrevalenceRate, "prevalence_rate"), np.random.default_rng(2)
    result, slopes = bootstrap(model, seed=1), []
    for _ in range(200):
        shares = rng.beta(model.positives + 1, model.tested - model.positives + 1)
        fit = sm.GLM(
            model.outcome,
            sm.add_constant(shares),
            sm.families.Poisson(),
            exposure=model.exposure / 1000,
            var_weights=rng.exponential(size=len(shares)),
        ).fit()
        slopes.append(fit.params[1])
    ours, error = result.coefficients.loc["slope"], np.std(slopes) * np.sqrt(1 / 200 + 1 / 1000)
    assert abs(ours["mean"] - np.mean(slopes)) < 4 * error
    assert abs(ours["sd"] - np.std(slopes)) < 4 * error
    assert "only 14 rows" in result.notes[-1]


def test_the_effects_spread_is_the_sandwich_of_both_stages():
    """A row's influence is the slope of the estimate in its weight, in one stage or in both."""
    sample = TWO_STAGE_SAMPLES["propensity"]
    model = PropensityEffect(sample.load().head(400), **sample.roles)
    ones, nudged = np.ones((400, 400)), 1 + 0.5 * np.eye(400)
    effect = model.reweighted(ones[:1], ones[:1])[0, 0]
    first, second = (
        (model.reweighted(*weights)[:, 0] - effect) / 0.5
        for weights in ((nudged, ones), (ones, nudged))
    )
    for shared, slopes in ((True, first + second), (False, np.append(first, second))):
        model.shared_rows = shared
        sd = bootstrap(model, seed=1, draws=500).coefficients.loc["effect", "sd"]
        assert sd == pytest.approx(np.linalg.norm(slopes), rel=0.1)


def test_the_training_sample_has_its_effect_and_its_conflict():
    model = ready(PropensityEffect, "propensity")
    found, result = path(model, [0.5], seed=1), bootstrap(model, seed=1)
    for each in (result, found.posteriors[0]):
        effect = each.coefficients.loc["effect"]
        assert abs(effect["mean"] - 3) < 3 * effect["sd"] < 1
    assert found.conflict.flagged
    assert found.advised == 0
    assert found.table["converged"].all()


def test_a_seed_repeats_on_any_workers_and_a_watcher_can_cancel():
    def cancel(_):
        raise Cancelled

    one, two = (bootstrap(Difference(), seed=3, draws=10, workers=count) for count in (1, 2))
    pd.testing.assert_frame_equal(one.coefficients, two.coefficients)
    with pytest.raises(Cancelled):
        bootstrap(Difference(), progress=cancel)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trusted_log_likelihood": lambda phi: -(phi[:, 0] ** 2)}, r"\(points, rows\)"),
        ({"trusted_log_likelihood": lambda phi: -(phi**2) * np.eye(9)[0]}, "cannot vary 'level'"),
        ({"shared_rows": True, "x": np.arange(9.0)}, "9 trusted rows and 60 doubtful"),
        ({"x": np.arange(3.0)}, "trusted module has 3"),
    ],
)
def test_models_that_weights_cannot_serve_are_refused(changes, message):
    model = Difference()
    vars(model).update(changes)
    with pytest.raises(InputError, match=message):
        bootstrap(model)
