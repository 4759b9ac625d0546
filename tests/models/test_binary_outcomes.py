"""Every way to write a binary outcome gives one fit, and every wrong way a message."""

import numpy as np
import pandas as pd
import pytest

import dme_core as dme
from tests.models.binary_tables import binary_table, quick_fit

TABLE = binary_table(60)


def draws_of(formula, table=TABLE, **options):
    return quick_fit(formula, table, expansion="none", **options).anchor_coefficients


@pytest.mark.parametrize(
    ("other", "event", "dtype"),
    [
        (0.0, 1.0, float),
        (0, 1, "Int64"),
        (1, 2, int),
        (-1, 1, int),
        (-1, 0, int),
        (1_000_001.0, 1_000_002.0, float),
        ("0", "1", str),
        (0, "1", object),
        ("no", "yes", str),
        ("No", "Yes", "category"),
        ("no", "YES", str),
        ("n", "Y", str),
        ("false", "TRUE", str),
        (False, True, bool),
        (False, True, "boolean"),
        ("no", "yes", pd.CategoricalDtype(["yes", "no", "unused"])),
        (0, 1, pd.CategoricalDtype([1, 0])),
        (False, True, pd.CategoricalDtype([True, False])),
        ("well", "ill", pd.CategoricalDtype(["well", "ill"])),
    ],
)
def test_two_classes_in_any_spelling(other, event, dtype):
    table = TABLE.assign(y=pd.Series([event if y else other for y in TABLE["y"]], dtype=dtype))
    fit = quick_fit("y ~ x", table, expansion="none")
    np.testing.assert_array_equal(fit.anchor_coefficients, draws_of("y ~ x"))
    assert fit.notes == (f"The event is y = {str(event).removesuffix('.0')}.",)
    reverse = draws_of("y ~ x", TABLE.assign(y=1 - TABLE["y"]))
    np.testing.assert_array_equal(draws_of("y ~ x", table, event=other), reverse)


def test_counts_in_any_spelling():
    expected, table = draws_of("wins ~ x", trials="games"), TABLE.eval("losses = games - wins")
    for found in (
        draws_of("cbind(wins, losses) ~ x", table),
        draws_of("cbind(wins, games - wins) ~ x"),
        draws_of("wins ~ x", trials=TABLE["games"].to_numpy()),
        draws_of("wins ~ .", TABLE[["wins", "games", "x"]], trials="games"),
    ):
        np.testing.assert_array_equal(found, expected)


def test_a_condition_is_an_outcome():
    np.testing.assert_array_equal(draws_of("I(y > 0.5) ~ x"), draws_of("y ~ x"))


@pytest.mark.parametrize(
    ("formula", "changes", "options", "message"),
    [
        ("y ~ x", {"y": "yes"}, {}, "'y' has only one class"),
        ("y ~ x", {"x": TABLE["x"].where(TABLE["y"] == 1)}, {}, "'y' has only one class"),
        ("g ~ x", {}, {}, r"'g' has 3 classes \('a', 'b', 'c'\)"),
        ("z ~ x", {}, {}, "'z' has 60 classes"),
        ("y ~ x", {"y": [0, 1, "?"] * 20}, {}, "'y' has 3 classes"),
        ("y ~ x", {}, {"event": "yes"}, "'yes' is not a class of 'y'"),
        ("wins ~ x", {"wins": 7}, {"trials": "games"}, "more successes than trials: 'wins'"),
        ("wins ~ x", {"wins": 0}, {"trials": "games"}, "'wins' has only one class"),
        ("wins ~ x", {"wins": 0, "games": 0}, {"trials": "games"}, "no trials.*'games'"),
        ("wins ~ x", {"wins": 0.5}, {"trials": "games"}, "'wins' must hold counts"),
        ("wins ~ x", {}, {"trials": "g"}, "'g' must hold numbers"),
        ("wins ~ x", {}, {"trials": "absent"}, "no column 'absent'"),
        ("wins ~ x", {}, {"trials": "games", "event": 1}, "no event to choose"),
        ("cbind(wins, games - wins) ~ x", {"wins": 7}, {}, "'games - wins' must hold counts"),
        ("cbind(wins, y) ~ x", {}, {"trials": "games"}, "already gives the trials"),
        ("cbind(wins, y) ~ x", {}, {"family": "gaussian"}, "choose a binary family"),
        ("y ~ x", {"y": ["no", "yes"] * 30}, {"family": "gaussian"}, "Choose the logistic"),
        ("y ~ x", {}, {"family": "probit", "alpha": 0.5}, "alpha does not apply"),
        ("y ~ x", {"w": 0.5}, {"family": "probit", "weights": "w"}, "whole-number.*'w'"),
        ("y ~ x", {"w": 1e6}, {"family": "probit", "weights": "w"}, "at most 20,000,000"),
        ("y ~ x", {}, {"family": "gaussian", "trials": "games"}, "trials does not apply"),
        ("y ~ x", {}, {"family": "gaussian", "event": 1}, "event does not apply"),
        ("y ~ x", {}, {"family": "density", "expansion": "gp"}, "takes the expansion"),
    ],
)
def test_bad_input_is_named(formula, changes, options, message):
    with pytest.raises(dme.InputError, match=message):
        quick_fit(formula, TABLE.assign(**changes), **options)


def test_probit_has_no_odds_ratios():
    with pytest.raises(dme.InputError, match="logistic"):
        quick_fit("y ~ x", TABLE, family="probit").project().odds_ratios  # noqa: B018
