import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dme_core.errors import InputError
from dme_core.terms import Predictors, prepare


def test_only_columns_in_use_drop_rows(table):
    table.loc[[0, 1], "x"] = np.nan
    table.loc[[1, 2], "z"] = np.nan
    table.loc[3, "b"] = None
    table.loc[4, "a"] = None
    table.loc[0, "a"] = "only in a dropped row"
    table.index = table.index // 2
    before = table.copy()
    data = prepare("y ~ . - b - k - flag", table, extra=["z"])
    assert data.design.names == ("Intercept", "x", "a[q]", "a[r]")
    assert data.predictors == Predictors(("x", "a"), (None, ("p", "q", "r")))
    assert (data.rows_read, data.dropped) == (240, {"x": 2, "a": 1, "z": 2})
    pd.testing.assert_frame_equal(data.table, table.iloc[[3, *range(5, 240)]])
    pd.testing.assert_series_equal(data.outcome, data.table.y)
    pd.testing.assert_frame_equal(table, before)


def test_outcomes_are_evaluated_but_not_coerced(table):
    assert prepare("b ~ x", table).outcome.tolist() == table.b.tolist()
    assert prepare("I(y > 0) ~ x", table).outcome.equals(table.y > 0)
    assert prepare("log(z) ~ x", table).outcome.equals(np.log(table.z))
    assert list(prepare("relevel(b, ref='v') ~ x", table).outcome.cat.categories) == ["v", "u"]
    assert_array_equal(prepare("cbind(k, 9 - k) ~ x", table).outcome, np.c_[table.k, 9 - table.k])


def test_offsets_add_up_and_are_no_predictors(table):
    data = prepare("y ~ x + offset(log(z)) + offset(k)", table)
    assert_allclose(data.offset, np.log(table.z) + table.k)
    assert_array_equal(data.design.offset(pd.DataFrame({"z": [1, None], "k": 2})), [2, np.nan])
    assert data.predictors.names == ("x",)
    assert prepare("y ~ x", table).offset is None


def test_predictors_are_numbers_or_codes(table):
    chosen = ["a", "same", "k", "flag"]
    predictors = prepare("y ~ 1", table.assign(same=1), predictors=chosen).predictors
    new = pd.DataFrame({"a": ["r", None], "k": [None, 7], "flag": [True, False]})
    assert_array_equal(predictors.encode(new), [[2, np.nan, 1], [np.nan, 7, 0]])
    with pytest.raises(InputError, match="level 'new' in row 0"):
        predictors.encode(new.assign(a="new"))
    with pytest.raises(InputError, match="text 'seven' in row 1"):
        predictors.encode(new.assign(k=["1", "seven"]))


def test_columns_need_not_be_named_by_text(table):
    data = prepare("`0` ~ .", pd.DataFrame(table[["y", "x"]].to_numpy()))
    assert_array_equal(data.table[list(data.formula.columns)], table[["x"]])


@pytest.mark.parametrize(
    ("formula", "change", "options", "message"),
    [
        ("y ~ x", lambda t: t[:0], {}, "empty"),
        ("y ~ x", lambda t: t.to_numpy(), {}, "DataFrame"),
        ("x + z", lambda t: t, {}, "no outcome"),
        ("y ~ x", lambda t: t.rename(columns={"z": "x"}), {}, "more than one column named 'x'"),
        ("y ~ .", lambda t: t.assign(z=None), {}, "'z' is missing in 240 of 240"),
        ("y ~ x", lambda t: t.assign(y=np.inf), {}, "'y' has an infinite value"),
        ("y ~ x", lambda t: t.assign(z=np.inf), {"extra": ["z"]}, "'z' has an infinite value"),
        ("y ~ x", lambda t: t.assign(z=np.inf), {"predictors": ["z"]}, "'z' has an infinite"),
        ("y ~ x", lambda t: t.assign(x=[[1]] * 240), {}, "'x' holds values that are not"),
        ("y ~ C(k)", lambda t: t.assign(k=t.k + 10**17), {}, "too long to tell apart"),
        ("y ~ x + z", lambda t: t[:3], {}, "more rows than coefficients"),
        ("log(z) ~ x", lambda t: t, {"predictors": ["z"]}, "'z' is in the outcome"),
        ("y ~ x", lambda t: t, {"predictors": ["Flag"]}, "Did you mean 'flag'"),
    ],
)
def test_bad_input_is_named(table, formula, change, options, message):
    with pytest.raises(InputError, match=message):
        prepare(formula, change(table), **options)
