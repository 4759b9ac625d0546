import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dme_core as dme


def table_of(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, 4)), columns=["a", "b", "noise", "unused"])


def verdict(table, outcome, tolerance=0.95, terms=None, **options):
    fit = dme.fit("y ~ a + b", table.assign(y=outcome), seed=1, workers=1, **options)
    return fit.verdict(tolerance, terms)


def test_a_true_anchor_is_adequate_only_with_enough_rows():
    large, small = table_of(1_000), table_of(40)
    assert verdict(large, large.eval("a + b + noise")).label == "adequate"
    few = verdict(small, small.eval("a + b + noise"))
    assert few.label == "cannot tell"
    assert "too small" in few.reason
    assert few.detectable_r2 < 0.95


def test_a_curve_is_inadequate_until_the_summary_has_it_or_the_tolerance_allows_it():
    table = table_of(1_000)
    fit = dme.fit("y ~ a + b", table.eval("y = a + b + 0.5 * a**2 + noise"), seed=1)
    found = fit.verdict()
    assert found.label == "inadequate"
    # 0.5·a² has variance 1/2, of 2.5 in all; the noise moves its estimate by about 1/√rows.
    assert found.misfit == pytest.approx(0.5 * (table.a**2).std(), abs=4 / np.sqrt(1_000))
    assert found.probability == np.mean(fit.project().r2_draws >= 0.95)
    assert fit.verdict(0.6).label == "adequate"
    assert fit.verdict(terms="s(a) + b").label == "adequate"
    assert any("unused" in item for item in found.not_checked)


def test_a_binary_outcome():
    table = table_of(1_500)
    outcome = table.eval("a + b - 0.8 * a * b") > stats.logistic.ppf(stats.norm.cdf(table.noise))
    found = verdict(table, outcome, family="logistic")
    assert found.label == "inadequate"
    assert 0 < found.detectable_misfit < found.misfit < 0.5


def test_the_detectable_misfit_is_in_the_outcome_s_units_and_falls_with_the_root_of_the_rows():
    def detectable(rows, unit):
        table = table_of(rows)
        found = verdict(table, unit * table.eval("a + b + noise"), expansion="none")
        return found.detectable_misfit / table.noise.std()

    assert detectable(200, 1_000) / detectable(3_200, 1) == pytest.approx(4_000, rel=0.03)


@pytest.mark.parametrize(
    ("outcome", "options", "reason"),
    [
        ("noise", {}, "almost nothing"),
        ("a + a**2 + noise", {"warmup": 50, "draws": 20}, "not converged"),
        ("a + noise", {"expansion": "none"}, "no expansion"),
    ],
)
def test_cannot_tell_gives_its_reason(outcome, options, reason):
    table = table_of(500)
    found = verdict(table, table.eval(outcome), **options)
    assert found.label == "cannot tell"
    assert reason in found.reason


def test_one_wild_row_does_not_condemn_the_anchor():
    table = table_of(300)
    outcome = table.eval("a + b + noise") + 25 * (table.a == table.a.max())
    fit = dme.fit("y ~ a + b", table.assign(y=outcome), expansion="gp", seed=1)
    found = fit.verdict()
    assert found.probability < 0.05
    assert found.label == "cannot tell"
    assert "few rows" in found.reason


@pytest.mark.parametrize("tolerance", [0, 1, 95, "high", float("nan")])
def test_a_bad_tolerance_is_named(tolerance):
    table = table_of(30)
    with pytest.raises(dme.InputError, match="tolerance"):
        verdict(table, table.eval("a + noise"), tolerance, expansion="none")


@pytest.mark.parametrize("options", [{"trees": 5}, {"expansion": "spike_gp"}])
def test_a_saturated_anchor_is_adequate_at_once(options):
    table = (
        table_of(200).eval("y = 3 * (a > 0) * (b > 0) + noise").eval("a = a > 0").eval("b = b > 0")
    )
    fit = dme.fit("y ~ a * b", table, seed=1, **options)
    assert fit.converged
    assert fit.verdict().label == "adequate"
    assert len(fit.project().residual_tree().leaves) == 1
    assert fit.verdict(terms="a + b").label == "inadequate"
