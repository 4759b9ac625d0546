import numpy as np
import pandas as pd
import pytest

from dme_core.errors import InputError
from dme_core.robust import Unsuitable, posterior
from dme_core.robust import restricted as module
from tests.monte_carlo import (
    assert_means_agree,
    assert_none_fail,
    calibration_scores,
    failures,
    z_scores,
)

EVERY_ESTIMATOR = pytest.mark.parametrize("estimator", ["huber", "tukey", "censored"])
SMALL = pd.DataFrame({"y": [-0.9, -0.2, 0.3, 0.6, 1.1, 6.0]})
PRIORS = {"coefficient_prior": {"Intercept": (0, 0.7)}, "variance_prior": (3, 3)}


def fit(formula, table, **options):
    options = {"seed": 1, "draws": 250, "workers": 1, **options}
    return posterior(formula, table, method="restricted", **options)


def moments(coefficient, sigma):
    return {"b": coefficient, "b²": coefficient**2, "s": np.log(sigma), "s²": np.log(sigma) ** 2}


def moments_of(result):
    return moments(result.draws[..., -1], result.traces["sigma"])


def line(rows=40, errors="standard_normal", seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    table = pd.DataFrame({"x": x, "y": 1 + 0.5 * x + getattr(rng, errors)(size=rows)})
    return table.assign(w=rng.uniform(0.3, 3, rows), o=rng.normal(size=rows))


def naive_huber(tables):
    """Location and MAD of each column, by reweighting."""
    centre = np.median(tables, axis=0)
    for _ in range(25):
        gaps = np.abs(tables - centre)
        scale = np.sort(gaps, axis=0)[2:4].mean(axis=0) / 0.67449
        weights = 1 / np.maximum(1, gaps / (1.345 * scale))
        centre = (weights * tables).sum(axis=0) / weights.sum(axis=0)
    return centre, scale


@pytest.fixture(scope="module")
def rejection_abc():
    rng, count = np.random.default_rng(2), 400_000
    level, sigma = rng.normal(0, 0.7, count), np.sqrt(3 / rng.standard_gamma(3, count))
    centres, scales = naive_huber(level + sigma * rng.standard_normal((len(SMALL), count)))
    centre, scale = naive_huber(SMALL.to_numpy())
    near = np.hypot(centres - centre, np.log(scales / scale)) < 0.1
    assert near.sum() > 3_000
    return moments(level[near], sigma[near])


def test_the_exact_sampler_agrees_with_rejection_abc(rejection_abc):
    assert_means_agree(moments_of(fit("y ~ 1", SMALL, draws=5_000, **PRIORS)), rejection_abc)


@pytest.mark.parametrize("slip", [-1, 1])
def test_a_wrong_power_in_the_jacobian_is_caught(rejection_abc, monkeypatch, slip):
    monkeypatch.setattr(module, "_jacobian_power", lambda rows, size: rows - size + slip)
    sampled = moments_of(fit("y ~ 1", SMALL, draws=5_000, **PRIORS))
    assert failures(z_scores(sampled, rejection_abc))


@pytest.mark.parametrize(("estimator", "scale"), [("huber", "mad"), ("tukey", "proposal2")])
def test_direct_draws_agree_with_the_chain_under_a_vague_prior(estimator, scale):
    options = {"estimator": estimator, "scale": scale, "draws": 3_000, "weights": "w"}
    options["weight_kind"] = "precision"
    direct = fit("y ~ x", line(12), **options)
    chain = fit("y ~ x", line(12), **options | {"seed": 2}, coefficient_prior={"x": (0, 1e6)})
    assert_means_agree(moments_of(chain), moments_of(direct))


@EVERY_ESTIMATOR
def test_calibration_with_weights_and_an_offset(estimator):
    table = line(20)
    options = {"estimator": estimator, "weights": "w", "weight_kind": "precision", "offset": "o"}
    options |= {"coefficient_prior": {"Intercept": (1, 0.3), "x": (-0.5, 0.4)}}
    options |= {"variance_prior": (4, 6), "chains": 1, "warmup": 30, "draws": 120}
    options |= {"limits": (-0.5, 2.5)} if estimator == "censored" else {}

    def replicate(rng):
        level, slope, sigma = rng.normal(1, 0.3), rng.normal(-0.5, 0.4), (6 / rng.gamma(4)) ** 0.5
        noise = sigma * rng.standard_normal(len(table)) / np.sqrt(table.w)
        drawn = table.assign(y=table.o + level + slope * table.x + noise)
        result = fit("y ~ x", drawn, seed=int(rng.integers(10**9)), **options)
        levels, slopes = result.draws[0, ::6].T
        draws = {"level": levels, "slope": slopes, "sigma": result.traces["sigma"][0, ::6]}
        return {"level": level, "slope": slope, "sigma": sigma}, draws

    count = 200 if estimator == "censored" else 80
    assert_none_fail(calibration_scores(replicate, count, np.random.default_rng(3)))


def test_censoring_agrees_with_quadrature():
    from scipy.stats import norm

    level, log_sigma = np.meshgrid(np.linspace(-15, 15, 601), np.linspace(-3, 4, 201))
    sigma = np.exp(log_sigma)
    inside = [-0.3, -0.2, 0.1, 0.3, 0.4, 0.6, 0.9]
    density = np.prod([norm.pdf(y, level, sigma) for y in inside], axis=0)
    density *= norm.cdf(-0.5, level, sigma) * norm.sf(1, level, sigma) ** 2
    exact = {name: np.average(v, weights=density) for name, v in moments(level, sigma).items()}
    table = pd.DataFrame({"y": [*inside, -3, 1.1, 50]})
    result = fit("y ~ 1", table, estimator="censored", limits=(-0.5, 1), draws=3_000)
    assert_means_agree(moments_of(result), exact)


def test_censoring_never_looks_beyond_the_limits():
    tables = [line().assign(y=lambda t, far=far: t.y.mask(t.index == 3, far)) for far in (20, 1e9)]
    near, far = (fit("y ~ x", table, estimator="censored") for table in tables)
    assert np.array_equal(near.draws, far.draws)
    assert far.row_weights[3] < near.row_weights[3] < 0.3


@pytest.mark.parametrize("estimator", ["huber", "tukey"])
def test_newcombs_outliers_are_ignored(reference_data, estimator):
    table = pd.read_csv(reference_data / "newcomb.csv")
    clean = table["passage_time"][table["passage_time"] > 0]
    priors = {"coefficient_prior": {"Intercept": (23.6, 2.04)}, "variance_prior": (5, 10)}
    result = fit("passage_time ~ 1", table, estimator=estimator, scale="proposal2", **priors)
    error = clean.sem()
    expected = np.average([clean.mean(), 23.6], weights=[error**-2, 2.04**-2])
    assert result.draws.mean() == pytest.approx(expected, abs=error)
    assert result.draws.std() == pytest.approx(error, rel=0.2)  # with the outliers it is double
    assert set(table["passage_time"][result.row_weights < 0.3]) == {-44, -2}


def test_the_phones_outliers_are_ignored(reference_data):
    table = pd.read_csv(reference_data / "phones.csv")
    clean = table[~table["year"].between(63, 70)]
    slope = fit("calls ~ year", table, estimator="tukey").coefficients.loc["year"]
    assert slope["lower"] < np.polyfit(clean["year"], clean["calls"], 1)[0] < slope["upper"]
    assert slope["sd"] < 0.1
    # Huber's estimate is pulled by an outlier, but no further however far out that lies.
    worse = table.assign(calls=table["calls"].mask(table["calls"] > 100, 1e6))
    assert fit("calls ~ year", worse).draws == pytest.approx(
        fit("calls ~ year", table).draws, abs=1e-3
    )


@EVERY_ESTIMATOR
def test_units_and_workers_do_not_matter(estimator):
    table = line(errors="standard_cauchy")
    first = fit("y ~ x", table, estimator=estimator)
    assert np.array_equal(first.draws, fit("y ~ x", table, estimator=estimator, workers=3).draws)
    other = fit(
        "y ~ x", table.assign(y=1e-9 * (table.y + 1e4), x=1e5 * table.x), estimator=estimator
    )
    assert other.draws * [1e9, 1e14] - [1e4, 0] == pytest.approx(first.draws, abs=1e-5)
    assert other.traces["sigma"] * 1e9 == pytest.approx(first.traces["sigma"], rel=1e-5)
    assert other.row_weights.to_numpy() == pytest.approx(first.row_weights.to_numpy(), abs=1e-5)


@EVERY_ESTIMATOR
def test_only_lopsided_residuals_change_the_estimand(estimator):
    skewed = fit("y ~ x", line(500, "lognormal"), estimator=estimator)
    assert "does not estimate the mean" in skewed.estimand
    assert "below" in skewed.estimand
    assert fit("y ~ x", line(500), estimator=estimator).estimand is None


@EVERY_ESTIMATOR
@pytest.mark.parametrize("tie", [0.0, 7.3])
def test_ties_are_declined(estimator, tie):
    table = line(100)
    table.loc[10:, "y"] = tie
    with pytest.raises(Unsuitable, match="ties"):
        fit("y ~ x", table, estimator=estimator)


def test_triplicates_get_about_the_classical_interval():
    table = line(12).assign(g=list("abcd") * 3)
    widths = [
        result.coefficients.eval("upper - lower").to_numpy()
        for result in (fit("y ~ g", table), posterior("y ~ g", table, method="standard", seed=1))
    ]
    assert widths[0] == pytest.approx(widths[1], rel=0.35)


@pytest.mark.parametrize(
    ("family", "estimator", "passed"),
    [("logistic", "huber", {}), ("poisson", "huber", {}), ("gaussian", "lts", {"summary": "lts"})],
)
def test_other_summaries_go_to_the_synthetic_likelihood(family, estimator, passed):
    table = line(60).assign(y=lambda t: t.y if family == "gaussian" else (t.y > 1) * 1)
    options = {"family": family, "seed": 1, "chains": 1, "warmup": 5, "draws": 10}
    synthetic = posterior("y ~ x", table, method="synthetic", **options, **passed)
    assert np.array_equal(
        fit("y ~ x", table, estimator=estimator, **options).draws, synthetic.draws
    )


def test_other_unsuitable_tables_say_why(monkeypatch):
    table = line().assign(g=["a"] * 37 + ["b"] * 3, unit=np.arange(40) // 4)
    with pytest.raises(Unsuitable, match="survey design"):
        fit("y ~ x", table, clusters="unit")
    with pytest.raises(Unsuitable, match="too few rows"):
        fit("y ~ x", table[:4], scale="mad")
    with pytest.raises(Unsuitable, match="whole level"):
        fit("y ~ g", table.assign(y=table.y + 50 * (table.g == "b")), estimator="censored")
    with pytest.raises(Unsuitable, match="The 0 rows"):
        fit("y ~ x", table, estimator="censored", limits=(100, 200))
    with pytest.raises(Unsuitable, match="Gaussian"):
        fit("y ~ x", table.assign(y=table.y > 1), family="logistic", estimator="tukey")
    monkeypatch.setattr(module, "MOST_CELLS", 400)
    with pytest.raises(Unsuitable, match="too many rows"):
        fit("y ~ x", table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": "median"}, "estimator must be"),
        ({"scale": "sd"}, "scale must be"),
        ({"limits": (0, 1)}, "limits does not apply"),
        ({"estimator": "censored", "limits": (1, 0)}, "lower"),
        ({"estimator": "censored", "limits": 3}, "two numbers"),
        ({"coefficient_prior": (0, 1)}, "must map"),
        ({"coefficient_prior": {"z": (0, 1)}}, "'z'"),
        ({"coefficient_prior": {"x": (0, 0)}}, "SD above 0"),
        ({"variance_prior": (-1, 1)}, "above 0"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        fit("y ~ x", line(), **options)
