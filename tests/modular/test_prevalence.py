import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from dme_core import InputError, read_table
from dme_core.modular import PrevalenceRate, TwoModules, conflict_check, path, posterior
from tests.monte_carlo import assert_means_agree

COLUMNS = {name: name for name in ("positives", "tested", "cases", "exposure")}
CLEAR = pd.DataFrame(
    {
        "positives": [0, 12, 30, 55],
        "tested": [60, 80, 90, 100],
        "cases": [9, 30, 41, 150],
        "exposure": [9e3, 2e4, 1.5e4, 3e4],
    }
)
# Like prevalences with unlike rates: the slope may be of either sign.
TWO_PEAKS = CLEAR.assign(positives=[10, 11, 10, 10], tested=30, cases=[5, 60, 12, 90])


class General(PrevalenceRate):
    first_stage, draw_doubtful = TwoModules.first_stage, TwoModules.draw_doubtful
    divergence = TwoModules.divergence


def moments(result):
    draws = dict(zip(result.names, np.moveaxis(result.draws, 2, 0), strict=True))
    return draws | {f"{name}²": each**2 for name, each in draws.items()}


@pytest.mark.parametrize("influence", [0, 0.2, 1])
def test_shortcuts_agree_with_the_general_method(influence):
    quick, general = (
        moments(posterior(kind(CLEAR, **COLUMNS), influence, seed=seed, draws=600))
        for seed, kind in enumerate([PrevalenceRate, General])
    )
    assert_means_agree(quick, general)


def test_both_signs_of_slope_get_their_share():
    slope, share = np.linspace(-70, 70, 140)[:, None, None], np.linspace(0.002, 0.85, 300)
    log_mean = np.linspace(-16, 17, 110)[:, None] + slope * (share - 0.35)
    intercept = log_mean[..., 0] - slope[..., 0] * (share[0] - 0.35)
    weights = np.exp(-(intercept**2 + slope[..., 0] ** 2) / 2_000)
    for positives, tested, cases, exposure in TWO_PEAKS.to_numpy():
        logs = log_mean + np.log(exposure / 1_000 / cases)
        weights *= np.exp(cases * (logs - np.expm1(logs))) @ stats.binom.pmf(
            positives, tested, share
        )
    weights, slope = weights.sum(axis=1) / weights.sum(), slope.ravel()
    assert 0.2 < weights @ (slope > 0) < 0.8
    draws = posterior(PrevalenceRate(TWO_PEAKS, **COLUMNS), 1, seed=1, draws=1_000).draws[..., 1]
    assert_means_agree(
        {"positive": draws > 0, "size": np.abs(draws)},
        {"positive": weights @ (slope > 0), "size": weights @ np.abs(slope)},
    )


def test_the_divergence_agrees_with_the_general_one():
    quick, general = (
        conflict_check(kind(CLEAR, **COLUMNS), replicates=19, seed=1).statistic
        for kind in (PrevalenceRate, General)
    )
    assert quick == pytest.approx(general, rel=0.1)  # expected against observed curvature


def test_left_out_terms_are_the_integrals_over_prevalence():
    zeta, share = np.array([[0.1, 2.5]]), (np.arange(20_000)[:, None] + 0.5) / 20_000
    binomial = stats.binom.pmf(CLEAR["positives"], CLEAR["tested"], share)
    means = CLEAR["exposure"].to_numpy() / 1_000 * np.exp(0.1 + 2.5 * share)
    poisson = stats.poisson.pmf(CLEAR["cases"], means)
    trusted, doubtful = PrevalenceRate(CLEAR, **COLUMNS).left_out(0.5, zeta, zeta, None)
    np.testing.assert_allclose(np.exp(trusted[0]), np.average(binomial, 0, poisson**0.5), rtol=0.02)
    np.testing.assert_allclose(np.exp(doubtful[0]), np.average(poisson, 0, binomial), rtol=0.005)


def test_the_cut_prevalences_are_beta_whatever_the_cases():
    before, after = (
        posterior(PrevalenceRate(table, **COLUMNS), seed=1).traces["phi"]
        for table in (CLEAR, CLEAR.assign(cases=[900, 0, 3, 1]))
    )
    np.testing.assert_array_equal(before, after)
    assert_means_agree({"first": special.expit(before[..., 0])}, {"first": 1 / 62})


def test_hpv(reference_data):
    model = PrevalenceRate(
        read_table(reference_data / "hpv.csv"),
        positives="hpv_positive",
        tested="hpv_sample_size",
        cases="cancer_cases",
        exposure="woman_years",
    )
    result = path(model, [], seed=1, draws=1_000)
    cut, full = (each.coefficients.loc["slope"] for each in result.posteriors)
    assert (cut["mean"], full["mean"]) == pytest.approx((13.70, 24.10), abs=0.4)
    assert (cut["sd"], full["sd"]) == pytest.approx((2.53, 2.77), rel=0.1)
    assert result.conflict.flagged
    assert result.advised == 0


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAR.assign(positives=[0, 81, 3, 5]), "cannot exceed 'tested', but has 81 in row 1"),
        (CLEAR.assign(cases=[1, 2, -3, 4]), "'cases' must hold counts.*-3 in row 2"),
        (CLEAR.assign(positives=[0.5, 1, 1, 1]), "'positives' must hold counts.*0.5 in row 0"),
        (CLEAR.assign(tested=[0, 80, 90, 100]), "'tested' must hold counts"),
        (CLEAR.assign(exposure=[1, 1, 1, 0]), "'exposure' must be above 0"),
        (CLEAR.assign(cases=[1, None, 3, 4]), "'cases' has no value in row 1"),
        (CLEAR.assign(cases=["1", "few", "3", "4"]), "the text 'few'"),
        (CLEAR.assign(cases=0), "doubtful module is empty"),
        (CLEAR[:1], "from 2 to 5,000 rows"),
    ],
)
def test_bad_tables_are_refused_by_cause(table, message):
    with pytest.raises(InputError, match=message):
        PrevalenceRate(table, **COLUMNS)


def test_unlike_rates_move_prevalences_that_were_measured_alike():
    model = PrevalenceRate(TWO_PEAKS.assign(positives=10), **COLUMNS)
    assert model.divergence(model.outcome[None])[0] > 1  # a slope of 0 is a saddle, not the peak


@pytest.mark.parametrize("influence", [0.1, 1])
def test_a_mirrored_table_gives_the_mirrored_slope(influence):
    """Only the intercept's vague prior tells the two apart, and slopes of 2 hardly feel it."""
    weak = CLEAR.assign(cases=[1, 2, 1, 4], exposure=1e3)
    mirrored = weak.assign(positives=weak["tested"] - weak["positives"])
    one, other = (
        posterior(PrevalenceRate(table, **COLUMNS), influence, seed=seed).draws[..., 1]
        for seed, table in enumerate([weak, mirrored])
    )
    assert_means_agree({"mean": one, "sign": one > 0}, {"mean": -other, "sign": other < 0})
