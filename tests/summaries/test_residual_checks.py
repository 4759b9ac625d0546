from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats

import dme_core as dme
from dme_core.summaries.checks import residual_checks
from dme_core.summaries.checks.spread import compare_spread
from tests.summaries.posteriors import random_table

QUICK = {"expansion": "none", "chains": 1, "warmup": 5, "draws": 20, "seed": 1}


def flagged(fit):
    return {finding.name for finding in residual_checks(fit).findings if finding.flagged}


def refitted(fit, values):
    """The same design with another outcome, at its classical fit: no sampler has to run."""
    other = replace(fit, response=replace(fit.response, values=values))
    vars(other).update(mean_outcome=other.classical.fitted, outcome_variance=np.zeros(len(values)))
    return other


def test_residuals_are_the_studentised_ones():
    table = random_table(60)
    fit = dme.fit("y ~ x + g", table, weights="w", **QUICK)
    root = np.sqrt(table.w.to_numpy())
    model = sm.OLS(table.y * root, fit.data.matrix * root[:, None]).fit()
    expected = model.get_influence().resid_studentized_internal
    found = residual_checks(refitted(fit, fit.response.values)).residuals
    np.testing.assert_allclose(found, expected / np.sqrt(np.mean(expected**2)))


def test_spread_is_brown_and_forsythes_test_even_for_a_rare_value():
    y, rare = random_table().y.to_numpy(), np.arange(400) < 30
    for values in (rare, ~rare):
        found = compare_spread(y, values.astype(float), "rare")
        assert found.p_value == pytest.approx(stats.levene(y[rare], y[~rare]).pvalue)


@pytest.mark.parametrize(
    ("family", "rows", "trials", "level"),
    [
        ("gaussian", 100, 1, 0.04),
        ("logistic", 300, 1, 0.01),
        ("probit", 40, 8, 0.01),
    ],
)
def test_false_alarms_are_rare(family, rows, trials, level):
    random, table, tables = np.random.default_rng(0), random_table(rows), 200
    if family == "gaussian":
        fit = dme.fit("y ~ x + z + g", table, weights="w", **QUICK)
        outcomes = random.normal(table.x, table.w**-0.5, (tables, rows))
    else:
        link = special.expit if family == "logistic" else special.ndtr
        counts = random.binomial(trials, link(table.x - 1), (tables, rows))
        table, outcomes = table.assign(y=counts[0], n=trials), counts / trials
        fit = dme.fit("y ~ x + z", table, family=family, trials="n", **QUICK)
    alarms = sum(bool(flagged(refitted(fit, values))) for values in outcomes)
    assert alarms <= stats.binom.ppf(0.995, tables, level)


def test_planted_faults_are_named():
    table, random = random_table(1_000), np.random.default_rng(0)

    def fitted(noise):
        return dme.fit("y ~ x + z + g", table.assign(y=3 * table.x + noise), **QUICK)

    assert "Heavy tails" in flagged(fitted(random.standard_t(4, 1_000)))
    assert "Skew" in flagged(fitted(random.gamma(4, size=1_000)))
    assert "Spread by fitted value" in flagged(fitted(table.y * np.exp(table.x / 2)))
    by_level = fitted(table.y * np.where(table.g == "c", 2, 1))
    assert "Spread by predictor" in flagged(by_level)
    assert residual_checks(by_level).spreads[1].against == "g"
    few = dme.fit("y ~ x", table.assign(y=table.y.clip(-2, 2).round()), **QUICK)
    assert "only 5 values" in residual_checks(few).notes[0]


def test_a_clear_but_slight_fault_is_not_flagged():
    table = random_table(20_000).assign(y=lambda t: t.x + t.y * (1 + t.x / 10))
    finding = residual_checks(dme.fit("y ~ x", table, **QUICK)).findings[0]
    assert finding.p_value < 1e-6
    assert not finding.flagged


def test_overdispersion_is_pearsons():
    table, random = random_table(200).assign(n=30), np.random.default_rng(0)
    table["s"] = random.binomial(30, special.expit(table.x + table.z + table.y / 2))
    fit = dme.fit("s ~ x", table, family="logistic", trials="n", offset="z", **QUICK)
    counts = np.column_stack([table.s, 30 - table.s])
    model = sm.GLM(counts, fit.data.matrix, sm.families.Binomial(), offset=table.z).fit()
    checks = residual_checks(fit)
    assert checks.findings[0].size == pytest.approx(model.pearson_chi2 / model.df_resid)
    assert checks.flagged
    assert np.corrcoef(checks.residuals, model.resid_deviance)[0, 1] > 0.98


def test_binned_residuals_see_a_missing_curve():
    table = random_table(1_500).assign(y=lambda t: t.y + t.x + 2 * t.x**2 > 0.7)
    assert flagged(dme.fit("y ~ x", table, family="probit", **QUICK)) == {"Binned residuals"}
    assert not flagged(dme.fit("y ~ x + I(x^2)", table, family="probit", **QUICK))
