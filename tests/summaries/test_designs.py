"""Each summary under each kind of weight, on planted truths."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dme_core as dme
from benchmarks.simulations import clustered_sample
from dme_core.figures.checks import residual_figures
from dme_core.figures.predictions import projected_against_full
from dme_core.interop.imported import from_draws
from dme_core.models.response import Response
from dme_core.models.survey import Survey
from dme_core.summaries.calibration import calibration
from dme_core.summaries.checks import compare_loo, residual_checks
from dme_core.summaries.checks.surveyed import Surveyed
from dme_core.summaries.effects.subgroups import subgroup
from dme_core.summaries.selection import select, validation
from dme_core.summaries.selection.candidates import candidates_of

FORMULA = "y ~ x1 + x2 + x3"
DESIGN = {"weights": "w", "strata": "stratum", "clusters": "unit"}
QUICK = {"chains": 2, "warmup": 30, "draws": 50, "seed": 1}
ANCHOR = {"expansion": "none", "chains": 1, "warmup": 10, "draws": 30, "seed": 1}


@pytest.fixture(scope="module")
def curved():
    return dme.fit(FORMULA, clustered_sample(0, "gaussian", 16, curve=0.6), **DESIGN, **QUICK)


def assert_rare(alarms, rate):
    assert stats.binomtest(int(np.sum(alarms)), len(alarms), rate, "greater").pvalue > 0.001


def test_leaves_are_shares_of_the_population():
    x = np.linspace(0, 1, 1_000)
    noise = np.random.default_rng(0).normal(0, 0.1, len(x))
    # The step holds 30% of the rows and 4% of the population.
    table = pd.DataFrame({"x": x, "y": 5 * (x > 0.7) + noise, "w": np.where(x > 0.7, 0.1, 1)})
    fit = dme.fit("y ~ 1", table, predictors="x", weights="w", weight_kind="sampling", **QUICK)
    tree = fit.project().residual_tree(min_share=0.2)
    assert len(tree.leaves) > 1
    for leaf in (node for node in tree.nodes if node.is_leaf):
        share = np.average(tree.leaf_of_row == leaf.id, weights=table.w)
        assert share >= 0.2
        assert subgroup(fit.project(), leaf).share == pytest.approx(share)


def test_plotted_rows_are_a_sample_of_the_population():
    x = np.repeat([0.0, 1.0], 500)
    points = projected_against_full(x, x, "y", weights=1 + 8 * x).data[0]
    assert np.mean(points.x) == pytest.approx(0.9, abs=4 * np.sqrt(0.09 / 1_000))


def test_calibration_intervals_cover_in_clustered_samples():
    misses = []
    for seed in range(200):
        table = clustered_sample(seed, "logistic", 40)
        w, chance = table.w.to_numpy(), stats.logistic.cdf((table.x1 + table.x2 + table.x3) / 2)
        survey = Survey.of(table, "stratum", "unit")
        bins = calibration(chance, Response(table.y.to_numpy(), w, 0 * w, "y", survey, w), 3)
        misses.append(not bins.lower[1] <= bins.predicted[1] <= bins.upper[1])
    assert any(misses)
    assert_rare(misses, 0.05)


def test_tests_of_spread_and_shape_hold_their_level_in_clusters():
    rng, unit = np.random.default_rng(0), np.repeat(np.arange(60), 30)
    survey, found = Survey(unit, np.zeros(60, int)), []
    for _ in range(300):
        residuals = 0.5 * rng.normal(size=60)[unit] + rng.normal(size=len(unit))
        design = Surveyed(survey, rng.lognormal(0, 0.7, len(unit)))
        spread = design.spread(residuals, [unit % 4 == group for group in range(4)])[2]
        found.append([spread, *design.shape(residuals)[1::2]])
    for p_values in np.transpose(found):
        assert_rare(p_values < 0.05, 0.05)
        assert np.mean(p_values < 0.5) > 0.3


def test_sampling_weights_are_not_taken_for_unequal_noise():
    table = clustered_sample(0, "gaussian", 60)
    table["w"] *= np.exp(table.x3)
    assert not residual_checks(dme.fit(FORMULA, table, **DESIGN, **ANCHOR)).flagged
    table["y"] += np.random.default_rng(0).exponential(1 + 4 * (table.x2 > 0))
    checks = residual_checks(dme.fit(FORMULA, table, **DESIGN, **ANCHOR))
    assert all(finding.flagged for finding in checks.findings)
    assert checks.quantiles.lower is None
    assert len(residual_figures(checks)) == 3


def test_binned_residuals_follow_the_design():
    def finding(seed, curve):
        table = clustered_sample(seed, "logistic", 40, curve)
        fit = dme.fit("y ~ x3" if curve else FORMULA, table, family="logistic", **DESIGN, **ANCHOR)
        return residual_checks(fit).findings[0]

    assert_rare([finding(seed, 0).p_value < 0.05 for seed in range(25)], 0.05)
    assert finding(0, 0.8).flagged


@pytest.mark.parametrize("extra", [0, 1])
def test_overdispersion_is_the_population_s(extra):
    rng = np.random.default_rng(0)
    x, luck = rng.normal(size=(2, 600))
    # Rows that stand for next to nobody are wild either way.
    minor = np.arange(600) < 200
    y = rng.binomial(20, stats.logistic.cdf(x / 2 + np.where(minor, 2, extra) * luck))
    table = pd.DataFrame({"x": x, "y": y, "n": 20, "w": np.where(minor, 1, 1_000)})
    options = {"family": "logistic", "trials": "n", "weights": "w", "weight_kind": "sampling"}
    assert residual_checks(dme.fit("y ~ x", table, **options, **ANCHOR)).flagged == bool(extra)


def test_leave_one_out_is_refused_under_a_design(curved):
    with pytest.raises(dme.InputError, match="need independent rows"):
        compare_loo(curved)


def test_folds_keep_units_whole_and_strata_apart(curved):
    table = curved.data.table
    folds = pd.Series(validation.assign_folds(curved, candidates_of(curved, None, ()), 4))
    by_unit = folds.groupby([table.stratum.to_numpy(), table.unit.to_numpy()])
    assert (by_unit.nunique() == 1).all()
    assert (by_unit.first().groupby(level=0).nunique() == 2).all()
    with pytest.raises(dme.InputError, match="only 16 clusters"):
        select(curved, size="cross_validation", folds=17)


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_cross_validation_within_a_domain(family):
    table = clustered_sample(0, family, 30)
    table["noise"] = np.random.default_rng(0).normal(size=len(table))
    options = {"family": family, "subset": "x3 > -1", **DESIGN, **ANCHOR}
    fit = dme.fit(f"{FORMULA} + noise", table, **options)
    chosen = select(fit, size="cross_validation", folds=3)
    assert "x2" in chosen.terms
    assert chosen.path.term.iloc[-1] == "noise"
    if family == "gaussian":  # the population's noise, not the sample's
        assert chosen.full_rmse == pytest.approx(fit.classical.sigma, rel=0.15)


def test_the_error_of_a_score_is_the_design_s():
    scores = np.vstack([np.repeat(np.arange(6.0), 10), np.zeros(60)])
    rows = Response(*np.ones((3, 60)), survey=Survey(np.arange(60) // 10, np.zeros(6, int)))
    found = validation.Validation(scores, scores, [], 0, rows)
    assert found.against(-1)[1][0] == pytest.approx(stats.sem(np.arange(6)))
    assert replace(found, held_out=None).against(-1)[1][0] == pytest.approx(stats.sem(scores[0]))


def test_imported_draws_take_frequency_weights_and_zeros():
    table = clustered_sample(0, "gaussian", 4).assign(n=lambda t: np.arange(len(t)) % 3)
    draws = np.random.default_rng(0).normal(table.x2 + table.x3**2, 0.1, (20, len(table)))
    rows = np.repeat(np.arange(len(table)), table.n)
    repeated = from_draws(draws[:, rows], FORMULA, table.iloc[rows])
    for kind in ("frequency", "precision"):
        fit = from_draws(draws, FORMULA, table, weights="n", weight_kind=kind)
        np.testing.assert_allclose(fit.anchor_r2, repeated.anchor_r2)
    with pytest.raises(dme.InputError, match=r"use dme\.fit"):
        from_draws(draws, FORMULA, table, weights="w", weight_kind="sampling")


def test_frequency_weights_cannot_be_a_predictor_too():
    table = clustered_sample(0, "gaussian", 4).assign(n=lambda t: np.arange(len(t)) % 3)
    with pytest.raises(dme.InputError, match="a copy of the column"):
        dme.fit("y ~ x2 + n", table, weights="n", weight_kind="frequency")


def test_coefficients_of_single_units_are_named():
    table = clustered_sample(0, "gaussian", 30)
    table["rare"] = (table.stratum == 0) & (table.unit == 0)
    note = dme.fit(f"{FORMULA} + rare", table, **DESIGN, **ANCHOR).notes[0]
    assert "one or two sampling units (rare" in note
    assert "x1" not in note


@pytest.mark.parametrize(
    ("options", "call"),
    [
        (
            DESIGN | {"subset": "x3 > 0"},
            "survey::svyglm(y ~ x2, design = subset(survey::svydesign(ids = ~unit, weights = ~w, "
            "strata = ~stratum, nest = TRUE, data = subset(data, w > 0 & "
            "complete.cases(stratum, unit))), (x3 > 0)))",
        ),
        (
            {"weights": "n", "weight_kind": "frequency"},
            "lm(y ~ x2, data = (function(d) d[rep(seq_len(nrow(d)), d$n), ])(data))",
        ),
        ({"subset": "x3 > 0"}, "lm(y ~ x2, data = subset(data, (x3 > 0)))"),
    ],
)
def test_the_r_call_has_the_same_weights_and_rows(options, call):
    table = clustered_sample(0, "gaussian", 12).assign(n=2)
    assert dme.fit("y ~ x2", table, **options, **ANCHOR).project().r_formula == call
