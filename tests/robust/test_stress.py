import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import dme_core as dme
from dme_core.figures import stress as figures
from dme_core.robust import stress
from dme_core.robust.conclusion import conclusion
from dme_core.samples import SAMPLES

SAMPLE = SAMPLES["simulated_outliers"]


@pytest.fixture(scope="module")
def harvests():
    return dme.robust.stress_test(SAMPLE.formula, SAMPLE.load(), seed=1)


def flooded(table):
    return table.index[table.harvest_tonnes < 2.5]


def counts():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    return pd.DataFrame({"x": x, "y": rng.poisson(np.exp(2 + 0.5 * x) * rng.gamma(2, 0.5, 300))})


def test_the_planted_rows_are_listed_and_the_planted_slope_recovered(harvests):
    table, found = SAMPLE.load(), harvests.table()
    assert set(harvests.discounted.index) == set(flooded(table))
    assert list(harvests.discounted["(row)"]) == list(harvests.discounted.index + 1)
    pd.testing.assert_frame_equal(
        harvests.discounted[table.columns], table.loc[harvests.discounted.index]
    )
    ols = smf.ols(SAMPLE.formula, table).fit()
    assert found.loc["Classical", "sd"] == pytest.approx(ols.bse[SAMPLE.coefficient])
    tukey = found.loc["Restricted: Tukey"]
    assert tukey["lower"] < 0.008 < tukey["upper"]
    assert tukey["shift"] == pytest.approx(
        (tukey["estimate"] - ols.params[SAMPLE.coefficient]) / ols.bse[SAMPLE.coefficient]
    )
    assert harvests.conclusion().startswith("The conclusion depends on unusual rows")
    assert harvests.conclusion().endswith("which changes what is estimated.")


def test_the_figures_show_the_table_and_mark_the_rows(harvests):
    table = harvests.table("rain_mm")
    forest = [
        each
        for each in figures.comparison(harvests, "rain_mm", "").data
        if each.error_x.array is not None
    ]
    assert {each.name: each.x[0] for each in forest} == table["estimate"].to_dict()
    marked = figures.discounted_rows(harvests, "harvest").data[1]
    assert sorted(map(int, marked.text)) == list(flooded(SAMPLE.load()) + 1)


def test_a_right_model_holds():
    table = SAMPLE.load().pipe(lambda table: table.drop(flooded(table)))
    test = dme.robust.stress_test(SAMPLE.formula, table, seed=1)
    assert test.conclusion().startswith("The conclusion holds: ")
    assert not test.missing


def test_a_fit_brings_its_projection_and_agrees_with_its_formula():
    table, options = counts(), {"methods": "q_posterior"}
    fit = dme.fit("y ~ x", table, seed=3, subset="x > -2")
    for family in ("gaussian", "poisson"):
        ours = dme.robust.stress_test(fit, family=family, **options).table()
        theirs = dme.robust.stress_test(
            "y ~ x", table, family=family, subset="x > -2", seed=3, **options
        )
        assert ("Projection" in ours.index) == (family == "gaussian")
        pd.testing.assert_frame_equal(ours.drop("Projection", errors="ignore"), theirs.table())
    assert "too narrow" in theirs.conclusion()
    assert "no method tested it against outliers" in theirs.conclusion()


def test_a_survey_design_leaves_the_methods_that_follow_it():
    table = counts().assign(unit=np.arange(300) // 5)
    test = dme.robust.stress_test("y ~ x", table, clusters="unit", seed=1)
    assert list(test.findings) == ["q_posterior", "bayesian_bootstrap"]
    assert len(test.missing) == 3
    assert all("survey" in why for why in test.missing.values())
    assert test.row_weights is None
    assert test.discounted.empty


def test_poor_mixing_is_reported_and_is_no_result():
    test = dme.robust.stress_test("y ~ x", counts(), draws=10, seed=1)
    assert list(test.table().index) == ["Classical"]
    assert all("mixed poorly" in why for why in test.missing.values())
    assert "untested" in test.conclusion()


def test_a_breakdown_spares_the_others(monkeypatch):
    named = stress.method_named
    monkeypatch.setattr(
        stress,
        "method_named",
        lambda name: (lambda *_: 1 / 0) if name == "standard" else named(name),
    )
    test = dme.robust.stress_test("y ~ x", counts(), methods=["standard", "q_posterior"], seed=1)
    assert list(test.findings) == ["q_posterior"]
    assert "ZeroDivisionError" in test.missing["Standard posterior"]


def test_progress_spans_the_methods_and_can_cancel():
    seen = []

    def watch(progress):
        seen.append(progress)
        if progress.fraction > 0.4:
            raise dme.Cancelled

    with pytest.raises(dme.Cancelled):
        dme.robust.stress_test("y ~ x", counts(), progress=watch, seed=1)
    assert seen[0].stage == "Standard posterior (1 of 5)"
    assert [each.fraction > 0.4 for each in seen].count(True) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"methods": ["hubber"]}, "hubber"), ({"sead": 1}, "'seed'"), ({"table": None}, "DataFrame")],
)
def test_slips_are_named(options, message):
    with pytest.raises(dme.InputError, match=message):
        dme.robust.stress_test("y ~ x", **{"table": counts()} | options)


@pytest.mark.parametrize(
    ("classical", "noise", "outliers", "words"),
    [
        ((5, 1), (5, 1.1), (5.5, 1), "holds: the coefficient of x is positive"),
        ((5, 1), (5, 3), (5, 1), "depends on the error model"),
        ((5, 1), (5, 1), (-5, 1), "but negative with unusual rows discounted."),
        ((5, 1), (5, 1), (3, 1), "size moves"),
        ((9, 1), (9, 1), (7, 3), "conclusion holds"),
        ((-5, 1), (-5, 2), (-5, 1), "up to 2.0 times as wide"),
        ((1, 1), (1, 1), (1, 1), "not clearly different from zero under every"),
    ],
)
def test_the_rule(classical, noise, outliers, words):
    table = pd.DataFrame([classical, noise, outliers], columns=["estimate", "sd"]).eval(
        f"lower = estimate - 2 * sd\nupper = estimate + 2 * sd\nshift = estimate - {classical[0]}"
    )
    table = table.assign(width=table["sd"], guards=["classical", "noise", "outliers"])
    assert words in conclusion("x", table)


def test_the_carrots_hold_and_row_14_is_lightest(reference_data):
    table = dme.read_table(reference_data / "carrots.csv")
    formula = "success ~ logdose + block"
    test = dme.robust.stress_test(formula, table, family="logistic", trials="total", seed=1)
    assert test.conclusion().startswith("The conclusion holds: the coefficient of logdose is neg")
    assert test.discounted["(row)"].iloc[0] == 14


def test_a_sample_of_many_rows_keeps_the_furthest():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=12_000), "y": rng.lognormal(0, 2, 12_000)})
    test = dme.robust.stress_test("y ~ x", table, methods="huber", seed=1)
    marked = figures.discounted_rows(test, "y").data[1]
    assert len(marked.y) < len(test.discounted)
    assert set(table.y.nlargest(20)) <= set(marked.y)
