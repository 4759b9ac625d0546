"""Gaussian outcomes against dense textbook formulas, and the guards."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.gaussian_process.kernels import RBF, Matern

import dme_core as dme
from benchmarks.dense_gp import orthogonalised, spike_posterior
from benchmarks.simulations import quadratic, table_of
from dme_core.models.gp import draws, model
from dme_core.models.gp.kernels import Metric
from tests.monte_carlo import assert_means_agree

RHO, SD = 0.7, 1.5
PEERS = {
    "squared_exponential": RBF((2 * RHO) ** -0.5),
    "laplace": Matern(RHO**-0.5, nu=0.5),
    "matern32": Matern(RHO**-0.5, nu=1.5),
    "matern52": Matern(RHO**-0.5, nu=2.5),
}


def curved(rows, curve, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2))
    return table_of(x, 3 + x[:, 0] + curve * x[:, 1] ** 2 + 0.7 * rng.normal(size=rows))


def all_draws(fit, table=None):
    return fit.predictor_at(table)(slice(None))


@pytest.mark.parametrize(
    ("kernel", "orthogonal", "alpha", "coefficient_sd"),
    [
        ("squared_exponential", True, 1.0, None),
        ("laplace", True, 0.5, 0.3),
        ("matern32", False, 1.0, 0.3),
        ("matern52", False, 0.5, None),
    ],
)
def test_fitted_and_new_rows_follow_the_closed_form(kernel, orthogonal, alpha, coefficient_sd):
    rng, rows = np.random.default_rng(1), 36
    table = curved(12, 0.5).sample(rows, replace=True, random_state=0).reset_index(drop=True)
    table = table.assign(y=table["y"] + rng.normal(size=rows) / 2, w=rng.uniform(0.5, 2, rows))
    table["w"] /= table["w"].mean()
    points = pd.concat([table, table_of(rng.uniform(-0.5, 0.5, (4, 2)), np.zeros(4))])
    x, y, w = points[["x1", "x2"]].to_numpy(), table["y"].to_numpy(), table["w"].to_numpy()
    centre = w @ x[:rows] / rows
    anchor = np.column_stack([np.ones(len(x)), x - centre])
    anchor[:, 1:] /= np.sqrt(w @ anchor[:rows, 1:] ** 2 / rows)
    process = SD**2 * PEERS[kernel](x)
    if orthogonal:
        process = orthogonalised(process, anchor[:rows] * w[:, None])
    unit = np.sqrt(
        np.linalg.lstsq(anchor[:rows] * w[:, None] ** 0.5, y * w**0.5)[1][0] / (rows - 3)
    )
    sigmas, heights, means, squares = np.geomspace(0.1, 5, 200), [], [], []
    for sigma in sigmas:
        slope = 1e6 if coefficient_sd is None else (coefficient_sd * sigma) ** 2
        prior = process + anchor * [1e6, slope, slope] @ anchor.T
        seen = prior[:rows, :rows] + np.diag(sigma**2 / (alpha * w))
        gain = np.linalg.solve(seen, prior[:rows]).T
        height = -(np.linalg.slogdet(seen)[1] + y @ np.linalg.solve(seen, y)) / 2
        height += ((1 - alpha) * rows + 1) * np.log(sigma) + stats.halfcauchy.logpdf(sigma, 0, unit)
        heights.append(height)
        means.append(gain @ y)
        squares.append(np.diag(prior - gain @ prior[:rows]) + means[-1] ** 2)
    mass = softmax(heights)
    mean = mass @ means
    variance = mass @ squares - mean**2

    options = {"kernel": kernel, "orthogonal": orthogonal, "coefficient_sd": coefficient_sd}
    options |= {"rho": RHO, "gp_sd": SD, "alpha": alpha, "weights": "w"}
    fit = dme.fit("y ~ x1 + x2", table, expansion="fixed_gp", draws=4_000, seed=1, **options)
    sampled, expected = {"σ": fit.traces["sigma"]}, {"σ": mass @ sigmas}
    predictor = all_draws(fit, points)
    for row in (0, 1, 2, *range(rows, len(x))):
        sampled |= {row: predictor[:, row], f"{row}²": (predictor[:, row] - mean[row]) ** 2}
        expected |= {row: mean[row], f"{row}²": variance[row]}
    assert_means_agree(sampled, expected)


@pytest.mark.parametrize("prior", ["paper", "scaled"])
def test_the_spike_agrees_with_numerical_integration(prior):
    table = curved(50, 0.25)
    table["y"] *= 2
    fit = dme.fit("y ~ .", table, expansion="spike_gp", gp_prior=prior, draws=4_000, seed=1)
    dense = spike_posterior(table[["x1", "x2"]].to_numpy(), table["y"].to_numpy(), prior == "paper")
    assert 0.05 < dense["probability"] < 0.95
    assert fit.expansion_probability == pytest.approx(dense["probability"], abs=0.003)
    slab = fit.traces["expansion_scale"] > 0
    log_rho = np.log(fit.traces["rho"][slab])
    assert_means_agree(
        {"probability": slab, "sigma": fit.traces["sigma"], "log_rho": log_rho}, dense
    )


def test_the_scale_mixture_gives_back_its_prior_where_the_anchor_is_saturated(monkeypatch):
    # A fit would leave the expansion out, for the very reason that makes this a test of it.
    monkeypatch.setattr("dme_core.models.sampling.is_saturated", lambda data: False)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": rng.choice(list("abc"), 60), "y": 5 * rng.normal(size=60)})
    fit = dme.fit("y ~ g", table, expansion="gp", draws=2_000, seed=1)
    unit = np.sqrt(((table["y"] - table.groupby("g")["y"].transform("mean")) ** 2).sum() / 57)
    share = stats.halfcauchy.cdf(fit.traces["expansion_scale"], scale=0.1 * unit)
    log_rho = np.log(fit.traces["rho"])
    assert_means_agree(
        {"share": share, "share²": share**2, "rho": log_rho, "rho²": log_rho**2},
        {"share": 1 / 2, "share²": 1 / 3, "rho": 0.0, "rho²": 1.0},
    )
    assert fit.anchor_r2 == pytest.approx(1)


def test_the_expansion_is_orthogonal_to_the_anchor_unless_told_otherwise():
    table = curved(80, 0.5).assign(g=list("abcd") * 20)
    for orthogonal in (True, False):
        fit = dme.fit("y ~ .", table, expansion="gp", orthogonal=orthogonal, seed=1)
        expansion = fit.expansion.at(fit.data.predictors.encode(table))(slice(None))
        assert expansion.std() > 0.3
        assert (np.abs(expansion @ fit.data.matrix).max() < 1e-4) == orthogonal
        # What the sampler watched is what the kept weights give.
        projected = np.linalg.lstsq(fit.data.matrix, all_draws(fit).T)[0].T
        assert projected == pytest.approx(fit.anchor_coefficients.reshape(-1, 6), abs=1e-4)


def test_a_low_rank_agrees_with_the_exact_form_or_says_that_it_may_not():
    table, _ = quadratic(300, 0.15, 1, 1)
    exact, low = (
        dme.fit("y ~ .", table, expansion="spike_gp", rank=rank, seed=1) for rank in (None, 150)
    )
    assert exact.notes == ("The Gaussian process is computed in its exact form, on every row.",)
    assert len(low.notes) == 1
    assert "150 landmark rows" in low.notes[0]
    assert 0.05 < exact.expansion_probability < 0.98
    assert low.expansion_probability == pytest.approx(exact.expansion_probability, abs=0.01)
    assert_means_agree({"R²": low.anchor_r2}, {"R²": exact.anchor_r2})
    starved = dme.fit("y ~ .", table, expansion="spike_gp", rank=8, seed=1)
    assert "too low" in starved.notes[1]


def test_the_default_rank_grows_until_it_is_enough(monkeypatch):
    monkeypatch.setattr(model, "FIRST_RANK", 10)
    fit = dme.fit("y ~ .", quadratic(300, 0.4, 1, 0)[0], expansion="gp", seed=1)
    assert 10 < len(fit.expansion.landmarks) < 300
    assert len(fit.notes) == 1


def test_half_the_likelihood_doubles_the_variance():
    table, _ = quadratic(300, 0, 1, 0)
    fit = dme.fit("y ~ .", table, expansion="gp", alpha=0.5, draws=1_000, seed=1)
    x = fit.data.matrix
    classical = np.linalg.lstsq(x, table["y"])[1] / 294 * np.diag(np.linalg.inv(x.T @ x))
    assert np.mean(fit.anchor_coefficients.var(axis=(0, 1)) / classical) == pytest.approx(2, 0.08)


def test_units_and_workers_change_nothing():
    table = curved(60, 0.2)
    rescaled = table.assign(y=1e6 * table["y"] + 1e9, x2=table["x2"] / 1e4 + 5)
    one, two, other = (
        dme.fit("y ~ .", rows, expansion="spike_gp", workers=workers, seed=1)
        for rows, workers in ((table, 1), (table, 2), (rescaled, 1))
    )
    assert np.array_equal(all_draws(one), all_draws(two))
    assert other.expansion_probability == pytest.approx(one.expansion_probability, abs=1e-6)


def test_a_table_without_noise_is_interpolated():
    x = np.linspace(0, 1, 200)[:, None]
    table = table_of(x, np.sin(12 * x[:, 0]))
    fit = dme.fit("y ~ .", table, expansion="gp", seed=1)
    assert np.abs(fit.predict() - table["y"]).max() < 1e-3


def test_a_factor_weighs_as_much_as_a_number():
    rng = np.random.default_rng(0)
    codes = np.column_stack([1e3 * rng.normal(size=50), rng.integers(7, size=50)])
    metric = Metric.standardised(codes, np.array([False, True]))
    for kept in ([1, 0], [0, 1]):
        assert metric.squared_distances(codes * kept, codes * kept).mean() == pytest.approx(0.5)
    levels = np.array([[0, 0], [0, 1], [0, 6.0]])
    assert len(set(metric.squared_distances(levels[:1], levels[1:])[0])) == 1


def test_any_slice_of_draws_reads_the_same(monkeypatch):
    fit = dme.fit("y ~ .", curved(40, 0.5), expansion="gp", seed=1)
    codes = np.random.default_rng(0).normal(size=(10, 2))
    whole = fit.expansion.at(codes)(slice(None))
    monkeypatch.setattr(draws, "_WINDOW", 300)
    monkeypatch.setattr(draws, "BLOCK_SIZE", 120)
    read = fit.expansion.at(codes)
    for part in (slice(8), slice(8), slice(25, 40), slice(0, None, 7), slice(990, 2_000), slice(0)):
        block = read(part)
        assert block == pytest.approx(whole[part], abs=1e-6)
        block += 1  # the caller owns what it is given


def test_tables_and_ranks_past_the_limits_are_refused(monkeypatch):
    with pytest.raises(dme.InputError, match="rank can be at most 3,355"):
        dme.fit("y ~ .", curved(10_000, 0), expansion="gp", rank=4_000)
    monkeypatch.setattr(model, "MOST_ROWS", 50)
    with pytest.raises(dme.InputError, match="at most 50 distinct rows"):
        dme.fit("y ~ .", curved(60, 0), expansion="gp")
