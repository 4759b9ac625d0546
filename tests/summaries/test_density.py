import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dme_core as dme
from dme_core.figures.density import conditional_densities
from dme_core.summaries.density import conditional_density, density_gap


def table_with(noise, rows=1_000):
    rng = np.random.default_rng(0)
    x, group = rng.uniform(size=rows), rng.choice(["a", "b"], rows, p=[0.4, 0.6])
    return pd.DataFrame({"x": x, "group": group, "y": 2 * x + (group == "a") + noise(rng, x)})


def two_modes(rng, x):
    return rng.normal(rng.choice([-1.5, 1.5], len(x)), 0.5)


def fitted(table, **options):
    options = {"family": "density", "chains": 2, "draws": 400, "seed": 1} | options
    return dme.fit("y ~ x + group", table, **options)


def apart(density, truth):
    return np.trapezoid(abs(density.mean - truth), density.grid) / 2


@pytest.fixture(scope="module")
def bimodal():
    return fitted(table_with(two_modes))


def test_two_planted_modes_are_recovered(bimodal):
    density = conditional_density(bimodal, {"x": 0.5, "group": "b"})
    truth = stats.norm.pdf(density.grid[:, None], [-0.5, 2.5], 0.5).mean(axis=1)
    assert apart(density, truth) < 0.1
    assert np.trapezoid(density.mean, density.grid) == pytest.approx(1, abs=0.005)
    assert density.distance.estimate == pytest.approx(apart(density, density.normal), abs=0.005)
    true_distance = np.trapezoid(abs(truth - density.normal), density.grid) / 2
    assert density.distance.estimate == pytest.approx(true_distance, abs=0.05)
    assert density_gap(bimodal).lower > 0.25


def test_changing_spread_is_seen():
    fit = fitted(table_with(lambda rng, x: rng.normal(0, 0.4 + 1.2 * x)))
    for x in (0.1, 0.9):
        density = conditional_density(fit, {"x": x})
        truth = stats.norm.pdf(density.grid, 2 * x, 0.4 + 1.2 * x)
        assert apart(density, truth) < 0.1
        assert density.distance.lower > 0.05


def test_a_normal_truth_stays_at_the_normal_curve():
    fit = fitted(table_with(lambda rng, x: rng.normal(size=len(x))))
    gap = density_gap(fit)
    assert gap.estimate < 0.02
    assert gap.lower == 0
    projected, classical = fit.project().coefficients, fit.classical.coefficients
    assert (abs(projected["mean"] - classical["estimate"]) < 0.3 * classical["se"]).all()
    np.testing.assert_allclose(projected["sd"], classical["se"], rtol=0.15)


def test_a_curved_mean_is_predicted():
    fit = fitted(table_with(lambda rng, x: rng.normal(np.cos(6 * x), 1)))
    new = pd.DataFrame({"x": [0.1, 0.5, 0.9, np.nan, 2, 3], "group": "b"})
    means = fit.predict(new).to_numpy()
    np.testing.assert_allclose(means[:3], (2 * new.x + np.cos(6 * new.x))[:3], atol=0.3)
    assert np.isnan(means[3])
    assert means[5] - means[4] == pytest.approx(fit.project().coefficients["mean"]["x"])


def test_units_offsets_and_workers_change_nothing():
    table, short = table_with(two_modes, 200), {"warmup": 10, "draws": 10}
    plain = fitted(table, workers=1, **short)
    threaded = fitted(table, workers=2, **short)
    np.testing.assert_array_equal(plain.anchor_coefficients, threaded.anchor_coefficients)
    moved = table.assign(y=1e3 * table.y + 1e7 + table.index, x=table.x / 50, o=table.index)
    before = conditional_density(plain)
    after = conditional_density(fitted(moved, offset="o", **short), {"o": 7})
    np.testing.assert_allclose((after.grid - 1e7 - 7) / 1e3, before.grid, atol=1e-3)
    np.testing.assert_allclose(1e3 * after.mean, before.mean, atol=1e-3)


def test_unnamed_covariates_are_typical_and_a_row_may_be_given(bimodal):
    table = bimodal.data.table
    assert conditional_density(bimodal).at == {"x": np.sort(table.x)[499], "group": "b"}
    density = conditional_density(bimodal, table.iloc[[3]], grid=[0, 1])
    curve = stats.norm.pdf([0, 1], bimodal.classical.fitted[3], bimodal.classical.sigma)
    np.testing.assert_allclose(density.normal, curve)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"at": {"grop": "a"}}, "Did you mean 'group'"),
        ({"at": {"group": "z"}}, "level 'z'"),
        ({"at": {"x": "wide"}}, "'wide'"),
        ({"at": {"x": 9}}, "'x' is 9"),
        ({"at": {"x": None}}, "'x' needs one value"),
        ({"at": {"x": [0.1, 0.2]}}, "'x' needs one value"),
        ({"at": pd.DataFrame({"x": [0.1, 0.2]})}, "2 rows"),
        ({"at": 3}, "by name"),
        ({"grid": ["a"]}, "grid"),
        ({"grid": []}, "grid"),
    ],
)
def test_bad_input_is_named(bimodal, arguments, named):
    with pytest.raises(dme.InputError, match=named):
        conditional_density(bimodal, **arguments)


def test_another_family_is_refused():
    with pytest.raises(dme.InputError, match="'gaussian'"):
        density_gap(fitted(table_with(two_modes, 50), family="gaussian", draws=4))


def test_the_figure_draws_the_result_and_keeps_names_as_text(bimodal):
    density = conditional_density(bimodal)
    figure = conditional_densities({"<b>A</b>": density}, "<i>y</i>")
    _, flexible, normal = figure.data
    np.testing.assert_array_equal([flexible.y, normal.y], [density.mean, density.normal])
    assert "<" not in flexible.name + figure.layout.xaxis.title.text
