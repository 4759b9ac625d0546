"""The normal model has closed forms, which judge its shortcuts and the general method alike."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dme_core import Cancelled, InputError
from dme_core.modular import TwoModules, TwoSamples, conflict_check, path, posterior
from tests.monte_carlo import assert_means_agree


def samples(bias=1.0, level=0.0, unit=1.0):
    noise = np.random.default_rng(0).standard_normal(72)
    values = level + unit * (noise + np.repeat([0, bias], [12, 60]))
    return pd.DataFrame({"value": values, "sample": np.repeat(["audit", "web"], [12, 60])})


def ready(table, **options):
    return TwoSamples(table, **{"value": "value", "sample": "sample", "trusted": "audit"} | options)


class ByDensities(TwoModules):
    trusted_names, doubtful_names = ("mean",), ("bias",)

    def __init__(self, table, **options):
        like = ready(table, **options)
        self.x, self.outcome = like.trusted_values, like.outcome
        self.sds, self.bias_sd = like.sds, like.bias_sd

    def trusted_log_likelihood(self, phi):
        return -(((self.x - phi) / self.sds[0]) ** 2) / 2 - np.log(self.sds[0] * 2.506628)

    def doubtful_log_likelihood(self, zeta, phi, outcome):
        return -(((outcome - phi - zeta) / self.sds[1]) ** 2) / 2 - np.log(self.sds[1] * 2.506628)

    def doubtful_log_prior(self, zeta, phi):
        return -((zeta[:, 0] / self.bias_sd) ** 2) / 2

    def draw_doubtful_prior(self, phi, rng):
        return rng.normal(0, self.bias_sd, phi.shape)

    def simulate(self, zeta, phi, rng):
        return rng.normal(phi + zeta, self.sds[1], (len(phi), len(self.outcome)))


def exact(model, influence):
    """The mean and covariance of (φ, ζ), from the precision matrix of (φ, ζ̃)."""
    x, y = model.trusted_values, model.outcome
    first, second, prior = len(x) / model.sds[0] ** 2, len(y) / model.sds[1] ** 2, model.bias_sd**-2
    covariance = np.linalg.inv(np.diag([first, prior]) + influence * second)
    mean = covariance[0] @ (np.array([first * x.mean(), 0]) + influence * second * y.mean())
    share = second / (second + prior)
    spread = covariance[0, 0] * np.outer([1, -share], [1, -share]) + np.diag([0, share / second])
    return np.array([mean, share * (y.mean() - mean)]), spread


def assert_matches(result, mean, covariance):
    order = [result.names.index(name) for name in ("mean", "bias")]
    a, b = np.moveaxis(result.draws[..., order] - mean, 2, 0)
    assert_means_agree(
        {"a": a, "b": b, "aa": a * a, "ab": a * b, "bb": b * b},
        {"a": 0, "b": 0, "aa": covariance[0, 0], "ab": covariance[0, 1], "bb": covariance[1, 1]},
    )


@pytest.mark.parametrize("build", [ready, ByDensities])
@pytest.mark.parametrize("influence", [0, 0.05, 0.5, 1])
def test_posteriors_match_closed_forms(build, influence):
    result = posterior(build(samples(), bias_sd=0.3), influence, seed=1, draws=1_000)
    assert result.converged
    assert_matches(result, *exact(ready(samples(), bias_sd=0.3), influence))


@pytest.mark.parametrize(("level", "unit"), [(1e6, 1), (0, 1e-6), (1e8, 1e6)])
def test_the_general_method_ignores_level_and_units(level, unit):
    table = samples(level=level, unit=unit)
    assert_matches(posterior(ByDensities(table), 0.5, seed=1), *exact(ready(table), 0.5))


def test_the_linear_form_is_the_mixture():
    model = ready(samples())
    (cut, cut_spread), (full, full_spread) = exact(model, 0), exact(model, 1)
    spread = 0.7 * cut_spread + 0.3 * full_spread + 0.21 * np.outer(full - cut, full - cut)
    result = posterior(model, 0.3, form="linear", seed=1, draws=1_000)
    assert_matches(result, 0.7 * cut + 0.3 * full, spread)


@pytest.mark.parametrize("build", [ready, ByDensities])
def test_changing_y_leaves_the_cut_posterior_of_phi_unchanged(build):
    before, after = (posterior(build(samples(bias)), seed=1).traces for bias in (0, 5))
    np.testing.assert_array_equal(before["phi"], after["phi"])
    assert after["zeta"].mean() > before["zeta"].mean() + 1


def test_a_seed_gives_the_same_draws_on_any_workers():
    one, two = (posterior(ByDensities(samples()), 0.4, seed=3, workers=n) for n in (1, 2))
    np.testing.assert_array_equal(one.draws, two.draws)


def test_the_simulated_conflict_check_agrees_with_the_exact_one():
    known = conflict_check(ready(samples(0.5)))
    found = conflict_check(ByDensities(samples(0.5)), replicates=2_000, seed=1)
    assert found.statistic == pytest.approx(known.statistic, rel=1e-4)
    error = np.sqrt(known.tail_probability * (1 - known.tail_probability) / 2_000)
    assert abs(found.tail_probability - known.tail_probability) < 4 * error


@pytest.mark.parametrize("influence", [0, 0.3, 1])
def test_leave_one_out_densities_match_refits(influence):
    model = ready(samples())
    scores = model.left_out(influence, None, None, None)
    for module, (name, loading) in enumerate([("trusted_values", [1, 0]), ("outcome", [1, 1])]):
        refit, values = ready(samples()), getattr(model, name)
        setattr(refit, name, values[1:])
        mean, covariance = exact(refit, influence)
        sd = np.sqrt(loading @ covariance @ loading + model.sds[module] ** 2)
        assert scores[module][0] == pytest.approx(stats.norm.logpdf(values[0], mean @ loading, sd))


def test_importance_sampled_scores_agree_with_exact_ones():
    known, found = (path(build(samples()), [], seed=1).table for build in (ready, ByDensities))
    # Each score's Monte Carlo error is about 0.05.
    np.testing.assert_allclose(found["elpd_trusted"][0], known["elpd_trusted"][0], atol=0.25)
    np.testing.assert_allclose(found["elpd_both"][1], known["elpd_both"][1], atol=0.4)


def test_the_path_cuts_a_biased_sample_and_keeps_a_fair_one():
    biased, fair = (path(ready(samples(bias)), [0.5], seed=1, draws=2_000) for bias in (1.5, 0))
    assert biased.influences == (0, 0.5, 1)
    assert (biased.conflict.flagged, biased.advised) == (True, 0)
    assert (fair.conflict.flagged, fair.advised) == (False, 1)
    assert "cut posterior" in biased.sentence
    assert "no conflict" in fair.sentence
    (cut, wide), (full, narrow) = (exact(ready(samples(1.5)), end) for end in (0, 1))
    weight = (wide - narrow)[0, 0] / (cut - full)[0] ** 2
    assert biased.linear_weight == pytest.approx(weight, rel=0.1)
    assert fair.linear_weight == 1


def test_a_watcher_can_cancel_the_path():
    def cancel(_):
        raise Cancelled

    with pytest.raises(Cancelled):
        path(ready(samples()), progress=cancel)


def test_the_cut_interval_is_students():
    model = ready(samples())
    x = model.trusted_values
    upper = x.mean() + 1.959964 * np.sqrt(exact(model, 0)[1][0, 0])
    assert upper == pytest.approx(stats.ttest_1samp(x, 0).confidence_interval().high)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (samples()[:12], {}, "doubtful module is empty"),
        (samples(), {"trusted": "lab"}, "trusted module is empty.*'audit', 'web'"),
        (samples()[:0], {}, "no rows"),
        (samples()[11:], {}, "trusted sample needs two different values"),
        (samples().assign(sample=["audit", "b", "c"] * 24), {}, "must name two samples"),
        (samples().assign(value=lambda t: t.value.mask(t.index == 4)), {}, "no value in row 4"),
        (samples(), {"value": "valu"}, "Did you mean 'value'"),
        (samples(), {"value": "sample"}, "both value and sample"),
        (samples(), {"bias_sd": 0}, "bias_sd must be above 0"),
    ],
)
def test_bad_tables_are_refused_by_cause(table, options, message):
    with pytest.raises(InputError, match=message):
        ready(table, **options)
