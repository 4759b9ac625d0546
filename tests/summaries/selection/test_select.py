import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn.linear_model import lasso_path

import dme_core as dme
from dme_core.errors import Cancelled
from dme_core.models.sampling import sample
from dme_core.models.settings import Settings
from dme_core.summaries.projection import project
from dme_core.summaries.selection import PROJECTIONS, SEARCHES, select, validation
from dme_core.summaries.selection.candidates import candidates_of
from tests.summaries.posteriors import all_draws

CROSS = {"size": "cross_validation"}


def planted(mean, rows=300, seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 5)), columns=list("abcde"))
    table["b"] += 0.5 * table.a
    table["g"] = random.choice(list("pqr"), rows)
    table["w"] = random.integers(1, 5, rows)
    table["o"] = random.normal(0, 0.3, rows)
    table["y"] = mean(table) + noise * random.normal(size=rows)
    table["event"] = random.random(rows) < special.expit(mean(table))
    return table


def usual(table):
    return 2 * table.c - table.a + 1.5 * (table.g == "r")


def quick(formula, table, **options):
    defaults = {"expansion": "none", "chains": 2, "warmup": 30, "draws": 30, "seed": 1}
    return sample(formula, table, Settings(**defaults | options))


def columns(table, terms):
    return np.column_stack(
        [np.ones(len(table)), *(pd.get_dummies(table[[term]], drop_first=True) for term in terms)]
    ).astype(float)


def naive_forward(terms, loss):
    order = []
    while len(order) < len(terms):
        order.append(min((t for t in terms if t not in order), key=lambda t: loss([*order, t])))
    return order


def test_gaussian_draws_match_least_squares_on_each_draw():
    table = planted(lambda t: usual(t) + t.d**2)
    fit = quick("y ~ a + b + c + d + g", table, weights="w", expansion="soft_trees")
    draws, root = all_draws(fit), np.sqrt(table.w.to_numpy())

    def residuals(terms):
        x = columns(table, terms)
        return draws - (x @ np.linalg.lstsq(x * root[:, None], (draws * root).T)[0]).T

    def loss(terms):
        return np.sum((residuals(terms) * root) ** 2)

    path = select(fit, projection="draws").path
    order = naive_forward(list("abcdg"), loss)
    assert list(path.term[1:]) == order
    own = fit.traces["sigma"].reshape(-1, 1) ** 2 / root**2
    for size in range(6):
        gap = residuals(order[:size])
        wider = own + np.mean((gap * root) ** 2, axis=1, keepdims=True) / root**2
        kl = np.mean(np.log(wider / own) + (own + gap**2) / wider - 1) / 2
        assert path.expected_kl[size] == pytest.approx(kl)
        assert path.explanatory_power[size] == pytest.approx(1 - loss(order[:size]) / loss([]))


@pytest.mark.filterwarnings("ignore:Perfect separation")  # the largest model is exact
@pytest.mark.parametrize("family", ["logistic", "probit"])
def test_binary_draws_match_statsmodels(family):
    table = planted(usual)
    fit = quick("event ~ a + b + c + g", table, family=family, weights="w", offset="o", draws=4)
    chances = fit.family.mean(all_draws(fit) + table.o.to_numpy())
    link = sm.families.links.Logit() if family == "logistic" else sm.families.links.Probit()

    def divergence(terms):
        x, options = columns(table, terms), {"var_weights": table.w, "offset": table.o}
        fits = [sm.GLM(p, x, sm.families.Binomial(link), **options).fit() for p in chances]
        return np.mean([each.deviance for each in fits]) / 2 / table.w.sum()

    path = select(fit, projection="draws").path
    order = naive_forward(list("abcg"), divergence)
    assert list(path.term[1:]) == order
    expected = np.array([divergence(order[:size]) for size in range(5)])
    np.testing.assert_allclose(path.expected_kl, expected, atol=1e-6)
    np.testing.assert_allclose(path.explanatory_power, 1 - expected / expected[0], atol=1e-5)


@pytest.mark.parametrize(("outcome", "family"), [("y", "gaussian"), ("event", "logistic")])
def test_clusters_run_from_the_mean_to_the_draws(outcome, family):
    fit = quick(f"{outcome} ~ a + b + c + g", planted(usual), family=family)
    mean, draws = (select(fit, projection=kind).path for kind in ("mean", "draws"))
    one, some, every = (select(fit, projection="clusters", clusters=k).path for k in (1, 6, 60))
    pd.testing.assert_frame_equal(one, mean, atol=1e-6)
    pd.testing.assert_frame_equal(every, draws)
    assert one.expected_kl[3] < some.expected_kl[3] < every.expected_kl[3]


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("projection", PROJECTIONS)
@pytest.mark.parametrize(("outcome", "family"), [("y", "gaussian"), ("event", "logistic")])
def test_a_planted_model_is_found(search, projection, outcome, family):
    fit = quick(f"{outcome} ~ a + b + c + d + e + g", planted(usual, 2000), family=family)
    chosen = select(fit, search=search, projection=projection)
    assert chosen.terms[0] == "c"
    assert set(chosen.terms) == {"a", "c", "g"}
    assert chosen.reached


@pytest.mark.parametrize("search", ["lasso", "adaptive_lasso"])
def test_the_penalised_order_is_that_of_coordinate_descent_on_the_rows(search):
    table = planted(lambda t: t.a - 0.9 * t.b + 0.3 * t.c + 0.6 * t.d + 0.1 * t.e)
    fit = quick("y ~ a + b + c + d + e", table)
    x, goal = stats.zscore(table[list("abcde")].to_numpy()), stats.zscore(fit.mean_predictor)
    if search == "adaptive_lasso":
        x *= np.abs(np.linalg.lstsq(x, goal)[0])
    path = lasso_path(x, goal, alphas=np.geomspace(1, 1e-5, 400))[1]
    order = ["abcde"[at] for at in np.argsort((path != 0).argmax(axis=1))]
    assert list(select(fit, search=search).path.term[1:]) == order


def test_the_elastic_net_takes_near_twins_together():
    table = planted(lambda t: 2 * t.a + t.c, noise=0.01)
    table["twin"] = table.a + 0.3 * np.linalg.qr(columns(table, "acde"))[0][:, -1]
    fit = quick("y ~ a + twin + c + d", table)
    assert list(select(fit, search="elastic_net").path.term[1:4]) == ["a", "twin", "c"]
    assert list(select(fit, search="lasso").path.term[1:3]) == ["a", "c"]


@pytest.mark.parametrize("search", SEARCHES)
def test_hierarchy_is_kept_and_each_size_is_its_formula(search):
    table = planted(lambda t: 3 * t.c * t.d + t.e**2)
    fit = quick("y ~ a + b + c * d + e + I(e^2) + g * a + ns(b, df=3)", table)
    path = select(fit, search=search).path
    order = list(path.term[1:])
    for lower, higher in [("c", "c:d"), ("d", "c:d"), ("e", "I(e^2)"), ("g", "g:a"), ("a", "g:a")]:
        assert order.index(lower) < order.index(higher)
    assert order[2] == "c:d"
    for size in range(1, len(path)):
        summary = project(fit, " + ".join(order[:size]))
        assert path.explanatory_power[size] == pytest.approx(summary.r2)


def test_smooths_follow_their_lines_and_margins():
    fit = quick("y ~ c * d + a", planted(lambda t: t.c * t.d))
    chosen = select(fit, ["te(c, d)", "s(c)", "c", "a"])
    assert chosen.terms == ["c", "s(c)", "te(c, d)"]


@pytest.mark.parametrize("search", SEARCHES)
def test_a_term_that_the_anchor_dropped_as_aliased_can_be_chosen(search):
    table = planted(lambda t: 3 * (t.c + t.d)).assign(total=lambda t: t.c + t.d, flat=1.0)
    assert select(quick("y ~ flat + c + d + total", table), search=search).terms == ["total"]


@pytest.mark.parametrize("search", SEARCHES)
def test_forced_terms_come_first_with_what_they_need(search):
    fit = quick("y ~ a + c + d + e + g", planted(usual))
    chosen = select(fit, force=["e:d", "b"], search=search, threshold=0.5)
    assert chosen.terms == ["b", "d", "e", "e:d", "c"]
    assert select(fit, force="d", threshold=1).formula == "y ~ d"


@pytest.mark.parametrize("size", ["explanatory_power", "expected_kl", "cross_validation"])
def test_candidates_that_lack_a_curve_are_judged_against_their_best(size):
    fit = quick("y ~ a + c + d + I(d^2) + e", planted(lambda t: 3 * t.c + 2 * t.d**2, 2000))
    chosen = select(fit, "a + c + e", size=size)
    assert (chosen.terms, chosen.reached) == (["c"], False)
    assert "candidates lack" in chosen.sentence


def test_a_search_cut_short_says_so():
    chosen = select(quick("y ~ a + b + c + g", planted(usual)), max_terms=1)
    assert (chosen.terms, chosen.reached, len(chosen.path)) == (["c"], False, 2)
    assert "stopped" in chosen.sentence
    assert "lack" not in chosen.sentence


def test_units_of_the_outcome_and_the_weights_change_nothing():
    table = planted(usual)
    first, second = (
        select(quick("y ~ a + b + c + g", rows, weights="w"), **CROSS).path.drop(
            columns=["score", "rmse"]
        )
        for rows in (table, table.assign(y=1e6 * table.y, w=100 * table.w))
    )
    pd.testing.assert_frame_equal(first, second, atol=1e-4)


def test_cross_validation_matches_least_squares_in_each_fold():
    table = planted(usual)
    fit = quick("y ~ a + b + c + d + g", table, draws=200, offset="o")
    folds = validation.assign_folds(fit, candidates_of(fit, None, ()), 5)
    goal, errors, scores = (table.y - table.o).to_numpy(), [], []
    for fold in range(5):
        x, held = columns(table, "cag"), folds == fold
        trained = sm.OLS(goal[~held], x[~held]).fit()
        errors += list(error := goal[held] - trained.predict(x[held]))
        scores += list(stats.norm.logpdf(error, scale=np.sqrt(trained.scale)))
    chosen = select(fit, **CROSS)
    assert set(chosen.terms) == set("cag")
    assert chosen.path.rmse[3] == pytest.approx(np.sqrt(np.mean(np.square(errors))), abs=0.003)
    assert chosen.path.score[3] == pytest.approx(np.mean(scores), abs=0.005)


def test_cross_validation_gains_nothing_from_noise():
    gains, sizes = [], []
    for seed in range(8):
        values = np.random.default_rng(seed).normal(size=(80, 31))
        table = pd.DataFrame(values, columns=["y", *(f"x{at}" for at in range(30))])
        fit = quick("y ~ .", table)
        chosen = select(fit, max_terms=5, **CROSS)
        gains.append(chosen.path.score[5] - chosen.path.score[0])
        sizes.append(len(chosen.terms))
        assert "may be noise" in select(fit).sentence
    # A search outside the folds would gain about 0.1 a row here.
    assert np.mean(gains) + 2 * stats.sem(gains) < 0
    assert sizes == [0] * 8


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("scale(y)", {"expansion": "soft_trees"}),
        ("y", {"expansion": "soft_trees", "family": "density"}),
        ("event", {"expansion": "trees", "family": "probit", "weights": "w"}),
    ],
)
def test_cross_validation_survives_rare_levels(outcome, options):
    table = planted(usual, 150).set_axis([7] * 150).assign(k=[9] + [1, 2] * 74 + [1])
    table.iloc[3, table.columns.get_loc("g")] = "alone"
    fit = quick(f"{outcome} ~ a + c + g + factor(k)", table, **options)
    chosen = select(fit, folds=3, **CROSS)
    assert chosen.terms[0] == "c"
    assert np.isfinite(chosen.path.drop(columns="term")).all(axis=None)


def test_progress_rises_and_can_cancel():
    fit, seen = quick("y ~ a + c", planted(usual)), []
    first = select(fit, progress=seen.append, **CROSS)
    fractions = [each.fraction for each in seen]
    assert fractions == sorted(fractions)
    assert 0.95 < fractions[-1] <= 1
    pd.testing.assert_frame_equal(first.path, select(fit, **CROSS).path)

    def cancel(progress):
        if progress.stage == "Fold 2 of 5":
            raise Cancelled

    with pytest.raises(Cancelled):
        select(fit, progress=cancel, **CROSS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": "backward"}, "search must be"),
        ({"threshold": 95}, "threshold must be"),
        ({"threshold": 0.1, **CROSS}, "no threshold"),
        ({"terms": "a + nope"}, "nope"),
        ({"terms": []}, "no terms"),
        ({"force": [3]}, "must be text"),
        ({"force": "a:c", "max_terms": 2}, "3 terms are forced"),
    ],
)
def test_bad_choices_are_named(options, message):
    with pytest.raises(dme.InputError, match=message):
        select(quick("y ~ a + c", planted(usual)), **options)


def test_imported_draws_are_selected_but_not_refitted():
    table = planted(usual)
    fit = dme.from_draws(all_draws(quick("y ~ a + c + d + g", table)), "y ~ a + c + d + g", table)
    assert set(select(fit, size="expected_kl", projection="clusters").terms) == set("cag")
    with pytest.raises(dme.InputError, match="another sampler"):
        select(fit, **CROSS)


def test_body_fat_starts_with_abdomen_then_weight(reference_data):
    table = dme.read_table(reference_data / "bodyfat.csv")
    names = ["age", "weight", "height", *table.loc[:, "neck":"wrist"]]
    fit = dme.fit(f"siri ~ {' + '.join(names)}", table, seed=1)
    assert select(fit).terms[:2] == ["abdomen", "weight"]
