import numpy as np

import dme_core as dme
from dme_core.figures.checks import loo_figure, residual_figures
from dme_core.figures.effects import (
    effect_figure,
    subgroup_figure,
    surface_figure,
    variable_use_figure,
)
from dme_core.summaries.checks import compare_loo, residual_checks
from dme_core.summaries.effects import (
    local_effects,
    plottable_terms,
    subgroup,
    term_effect,
    variable_use,
)
from tests.summaries.posteriors import known_fit, random_table

TABLE = random_table()


def test_users_text_stays_text():
    table = TABLE.assign(g="<b>" + TABLE.g).rename(columns=lambda name: f"<b>{name}")
    fit = known_fit("`<b>y` ~ .", table, lambda c: [c[:, 0] * (c[:, 2] == 1)])
    summary = fit.project("`<b>x` * `<b>z` + `<b>x` * `<b>g`")
    pair = term_effect(summary, "<b>x × <b>z")
    shown = [
        *(effect_figure(term_effect(summary, term)) for term in plottable_terms(summary)),
        effect_figure(local_effects(fit, "<b>g")),
        surface_figure(pair.surface, pair.scale),
        variable_use_figure(variable_use(fit)),
        subgroup_figure(subgroup(fit.project(), 1)),
        list(residual_figures(residual_checks(fit)).values())[1],
    ]
    for figure in shown:
        text = str(figure.to_dict())
        assert "&lt;b&gt;" in text
        assert "<b>" not in text


def test_a_curve_is_drawn_with_its_band_and_the_anchor():
    effect = local_effects(known_fit("y ~ x", TABLE, lambda c: [c[:, 0] ** 2]), "x")
    band, curve, anchor, rows = effect_figure(effect).data
    np.testing.assert_array_equal(band.y, [*effect.lower, *effect.upper[::-1]])
    np.testing.assert_array_equal([curve.y, anchor.y], [effect.mean, effect.anchor])
    assert sum(rows.y) == len(TABLE)


def test_doubtful_rows_are_set_apart():
    draws = np.random.default_rng(0).normal(TABLE.y, TABLE.w / 3, (2, 100, len(TABLE)))
    result = compare_loo(dme.from_draws(draws, "y ~ x", TABLE, sigma=np.ones((2, 100))))
    good, doubtful = loo_figure(result).data
    assert len(good.x) == result.k_counts["good"]
    assert min(doubtful.x) > result.k_threshold
