import inspect
import warnings
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import dme_core as dme
from dme_core import api
from dme_core.models.settings import Settings
from dme_core.samples import SAMPLES
from tests.summaries.posteriors import all_draws, known_fit, random_table

QUICK = {"chains": 2, "warmup": 50, "draws": 50, "seed": 1}


@pytest.fixture
def table():
    table = random_table(200)
    return table.assign(y=0.2 * table.y + table.x + table.x**2).set_axis(range(1000, 1200))


@pytest.mark.parametrize(
    "particular",
    [
        {"family": "logistic", "expansion": "trees", "trees": 3, "k": 2.0, "trials": "n"},
        {"family": "logistic", "expansion": "gp", "event": "no", "gp_prior": "paper", "rank": 9},
        {"expansion": "fixed_gp", "kernel": "laplace", "orthogonal": False, "rho": 2, "gp_sd": 3},
    ],
)
def test_every_setting_is_a_keyword_that_reaches_the_sampler(table, monkeypatch, particular):
    shared = {"predictors": ("x",), "coefficient_sd": 5.0, "alpha": 0.5, "offset": "z"}
    shared |= {"weights": "w", "chains": 2, "warmup": 7, "draws": 9, "workers": 1, "seed": 11}
    chosen = Settings(**shared, **particular)
    seen = []
    monkeypatch.setattr(api, "sample", lambda *given: seen.extend(given) or known_fit(*given[:2]))
    dme.fit("y ~ x", table, **vars(chosen))
    assert seen[2] == chosen
    keywords = inspect.signature(dme.fit).parameters
    assert all(keywords[field.name].default == field.default for field in fields(Settings))


def test_one_predictor(table):
    fit = dme.fit("y ~ x", table, **QUICK)
    assert fit.project().r2 == pytest.approx(15 / 19, abs=0.08)
    assert fit.project("s(x)").r2 > 0.99
    new = pd.DataFrame({"x": [-0.5, np.nan, 0.5]}, index=list("abc"))
    expected = pd.Series([-0.25, np.nan, 0.75], index=new.index, name="mean")
    pd.testing.assert_series_equal(fit.predict(new), expected, atol=0.12)


def test_predictions_are_the_draws_plus_the_offset(table):
    fit = known_fit("y ~ x + g", table, lambda codes: [codes[:, 0] ** 2], offset="z")
    new = random_table(600, seed=2).set_axis([7] * 600)
    new.iloc[[3, 4, 5], [1, 2, 3]] = new.iloc[[3, 4, 5], [1, 2, 3]].mask(np.eye(3, dtype=bool))
    draws = all_draws(fit, new) + new.z.to_numpy()
    expected = np.column_stack([draws.mean(axis=0), *np.quantile(draws, [0.1, 0.9], axis=0)])
    np.testing.assert_allclose(fit.predict_interval(new, level=0.8), expected)
    np.testing.assert_allclose(fit.predict(new), expected[:, 0])
    assert np.flatnonzero(fit.predict(new).isna()).tolist() == [3, 4, 5]
    pd.testing.assert_series_equal(fit.predict(), fit.predict(table))
    pd.testing.assert_frame_equal(fit.predict_interval(), fit.predict_interval(table))
    assert fit.predict(new[:0]).empty
    assert fit.predict_interval(new[:0]).empty


def test_bad_input_at_prediction(table):
    fit = dme.fit("y ~ x + g", table, **QUICK)
    for new, message in [
        (table.assign(g="e"), "'e'"),
        (table.drop(columns="x"), "'x'"),
        (table.assign(x=np.inf), "'x'"),
        (table.to_numpy(), "DataFrame"),
    ]:
        with pytest.raises(dme.InputError, match=message):
            fit.predict(new)
    with pytest.raises(dme.InputError, match="level"):
        fit.predict_interval(level=95)


def test_the_anchor_alone_agrees_with_least_squares(table):
    fit = dme.fit("y ~ x + g", table, expansion="none", weights="w", draws=500, seed=1)
    linear = fit.project()
    both = linear.comparison
    assert (abs(both["mean"] - both.classical_estimate) < 4 * both.sd / np.sqrt(2000)).all()
    np.testing.assert_allclose(both.sd, both.classical_se, rtol=4 / np.sqrt(2 * 2000))
    assert (linear.r2, linear.misfit, len(linear.residual_tree().leaves)) == (1, 0, 1)


@pytest.mark.parametrize("role", ["weights", "offset"])
def test_an_array_means_what_the_column_means(table, role):
    named = dme.fit("y ~ .", table, **{role: "w"}, **QUICK).predict()
    without = table.drop(columns="w")
    for values, source in [
        (table.w, table),
        (table.w.to_numpy(), without),
        (table.w.tolist(), without),
        (table.w[::-1], without),
    ]:
        fit = dme.fit("y ~ .", source, **{role: values}, **QUICK)
        pd.testing.assert_series_equal(fit.predict(), named)
    assert list(without) == ["y", "x", "z", "g"]


@pytest.mark.parametrize(
    ("formula", "change", "options", "message"),
    [
        ("y ~ nothing", {}, {}, "no column 'nothing'"),
        ("g ~ x", {}, {}, "'g' must hold numbers"),
        ("y ~ x", {"y": 2}, {}, "'y' is constant"),
        ("y ~ x", {"x": [np.inf, *range(199)]}, {}, "'x'.* row 1000"),
        ("y ~ x", {"y": [*range(199), -np.inf]}, {}, "'y'.* row 1199"),
        ("y ~ many * x * z", {"many": list(map(str, range(100))) * 2}, {}, "400 coefficients"),
        ("y ~ x", {}, {"drawz": 5}, "no option 'drawz'. Did you mean 'draws'"),
        ("y ~ x", {}, {"expansion": "forest"}, "expansion must be"),
        ("y ~ x", {}, {"predictors": "age"}, "no column 'age'"),
        ("y ~ x", {}, {"predictors": 3}, "predictors must be"),
        ("y ~ x", {}, {"weights": [1, 2]}, "weights .* 200 rows"),
        ("y ~ x", {}, {"weights": pd.Series(np.ones(200))}, "index of weights"),
        ("y ~ x", {}, {"weights": -np.ones(200)}, "negative in row 1000"),
    ],
)
def test_bad_input_is_named(table, formula, change, options, message):
    with pytest.raises(dme.InputError, match=message):
        dme.fit(formula, table.assign(**change), **options)


def test_the_table_must_be_a_table(table):
    for arguments, message in [
        (("y ~ x", "table.csv"), "read_table"),
        (("y ~ x", table[:0]), "empty"),
        ((table, "y ~ x"), "formula comes first"),
    ]:
        with pytest.raises(dme.InputError, match=message):
            dme.fit(*arguments)


def test_constant_and_collinear_predictors_are_dropped(table):
    fit = dme.fit("y ~ x + twice + one", table.assign(twice=2 * table.x, one=1), **QUICK)
    assert fit.data.design.aliased == ("twice", "one")
    slope = fit.project().coefficients.loc["x"]
    assert slope.lower < np.polyfit(table.x, table.y, 1)[0] < slope.upper


@pytest.mark.parametrize(("draws", "expected"), [(None, 1), (20, 0)])
def test_only_an_unconverged_default_run_warns(table, monkeypatch, draws, expected):
    monkeypatch.setattr(api, "sample", lambda formula, table, *_: known_fit(formula, table))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = dme.fit("y ~ x", table, draws=draws)
    assert [warning.filename for warning in caught] == [__file__] * expected
    assert "had not converged" in repr(fit)


def test_the_residual_tree_finds_the_planted_subgroup():
    sample = SAMPLES["simulated_meps"]
    table = sample.load()
    fit = dme.fit(sample.formula, table, chains=2, warmup=300, draws=100, seed=1)
    tree = fit.project(sample.summary).residual_tree()
    planted = (table.region == "South") & (table.education_years <= 11)
    worst = tree.leaves.iloc[0]
    assert worst.upper < 0
    assert planted[tree.leaf_of_row == worst.name].all()
    assert worst.rows > planted.sum() / 2
