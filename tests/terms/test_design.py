import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal

from dme_core.errors import InputError
from dme_core.terms import Design, parse, prepare


def learn(text, table):
    return Design.learn(parse(text, table), table)


def least_squares(text, table):
    data = prepare(text, table)
    estimates = np.linalg.lstsq(data.matrix, data.outcome.to_numpy(float))[0]
    return dict(zip(data.design.names, estimates, strict=True))


@pytest.mark.parametrize(
    "right", ["x + a + flag", "a*b*x", "a/b", "x:a", "x + x:a", "0 + a + b", "0 + a:b", "a/x - 1"]
)
def test_coefficients_agree_with_statsmodels(table, right):
    theirs = smf.ols(f"y ~ {right}", table).fit().params
    expected = {name.replace("[T.", "["): value for name, value in theirs.items()}
    assert least_squares(f"y ~ {right}", table) == pytest.approx(expected)


def test_the_wage_equation_agrees_with_r(reference_data):
    estimates = least_squares(
        "log(wage) ~ experience + I(experience^2) + education + ethnicity",
        pd.read_csv(reference_data / "cps1988.csv"),
    )
    assert estimates["education"] == pytest.approx(0.0856728, abs=5e-8)


@pytest.mark.parametrize(
    ("term", "by_hand"),
    [
        ("I(k^2)", lambda t: t.k * t.k),
        ("I(-k^2 + 2^-1)", lambda t: 0.5 - t.k * t.k),
        ("I(k^2^3/k/2)", lambda t: t.k**7 / 2),
        ("log(z, base=2)", lambda t: np.log2(t.z)),
        ("sqrt(abs(x))", lambda t: t.x.abs() ** 0.5),
        ("pmax(x, pmin(z, 1), 0.5)", lambda t: np.maximum(t.x, t.z.clip(0.5, 1))),
        ("scale(log(z))", lambda t: (np.log(t.z) - np.log(t.z).mean()) / np.log(t.z).std()),
        ("I(x - median(x))", lambda t: t.x - t.x.median()),
        ("ifelse(x > 0, log(x), 0)", lambda t: np.log(t.x.where(t.x > 0, 1))),
        ("ifelse(x > 0, 'up', 'down')", lambda t: t.x > 0),
        ("I(x > 0 & a == 'p' | !flag)", lambda t: (t.x > 0) & (t.a == "p") | ~t.flag),
        ("I(!a %in% c('p', 'r'))", lambda t: t.a == "q"),
        ("I(k %in% 2:3)", lambda t: t.k.between(2, 3)),
        ("I(k != '2')", lambda t: t.k != 2),
        ("I(flag == 'True')", lambda t: t.flag),
        ("I(flag != TRUE)", lambda t: ~t.flag),
        ("I(x * flag)", lambda t: t.x * t.flag),
        ("I(factor(k) == factor(5 - 2 * k + 1))", lambda t: t.k == 2),
    ],
)
def test_expressions_mean_what_they_do_in_r(table, term, by_hand):
    design, expected = learn(term, table), by_hand(table).to_numpy(float)
    assert_allclose(design.matrix(table)[:, 1], expected)
    assert_allclose(design.matrix(table[7:8])[:, 1], expected[7:8])


def test_names_and_slices(table):
    design = learn("x*a + log(z) + I(x^2) + poly(k, 2)", table)
    assert " ".join(design.names) == (
        "Intercept x a[q] a[r] log(z) I(x^2) poly(k, 2)[1] poly(k, 2)[2] x:a[q] x:a[r]"
    )
    assert design.slices["a"] == slice(2, 4)
    assert_array_equal(design.matrix(table)[:, 9], table.x * (table.a == "r"))


@pytest.mark.parametrize("name", ["C", "log", "class", "T", "s", "âge réel", "a-b", "x`\\y", "1"])
def test_awkward_names_are_shown_as_typed(table, name):
    table = table[["y", "x", "z", "k"]].rename(columns={"x": name})
    design = prepare("y ~ . - z - k + log(z) + C(k)", table).design
    assert design.names[:4] == ("Intercept", name, "log(z)", "C(k)[2]")


def test_names_that_would_clash_keep_their_back_ticks(table):
    table = table.rename(columns={"x": "Intercept", "k": "log(z)"})
    names = learn("Intercept + `log(z)` + log(z)", table).names
    assert names == ("Intercept", "`Intercept`", "`log(z)`", "log(z)")


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_text_is_a_factor_however_it_is_stored(table, dtype):
    design = learn("a", table.astype({"a": dtype}))
    assert_array_equal(design.matrix(table)[:, 1:], pd.get_dummies(table.a, drop_first=True))


def test_reference_levels(table):
    ordered = table.assign(a=pd.Categorical(table.a, ["unused", "r", "q", "p"]), k=table.k * 4.0)
    assert learn("a", ordered).names[1:] == ("a[q]", "a[p]")
    assert learn("C(k)", ordered).names[1:] == ("C(k)[8]", "C(k)[12]", "C(k)[16]")
    design = learn("relevel(factor(a), ref='q')", table)
    assert design.matrix(pd.DataFrame({"a": ["p", "r"]})).tolist() == [[1, 1, 0], [1, 0, 1]]


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_dates_are_days(table, unit):
    table["day"] = (pd.Timestamp("1970-01-11") + pd.to_timedelta(table.k, "D")).dt.as_unit(unit)
    matrix = learn("day + I(day > '1970-01-13')", table).matrix(table)
    assert_array_equal(matrix[:, 1:], np.column_stack([table.k + 10, table.k > 2]))


@pytest.mark.parametrize("nullable", [False, True])
def test_a_missing_value_gives_a_row_of_nan(table, nullable):
    design = learn("log(z) + a + I(k > 2) + flag + s(x)", table)
    holed = table.convert_dtypes() if nullable else table.astype(object)
    for row, name in enumerate(["z", "a", "k", "flag", "x"]):
        holed.loc[row, name] = None
    matrix = design.matrix(holed)
    assert np.isnan(matrix[:5]).all()
    assert np.isnan(design.matrix(holed[1:2])).all()
    assert_array_equal(matrix[5:], design.matrix(table)[5:])
    assert design.matrix(holed[:0]).shape == (0, len(design.names))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("a", "new", "Column 'a' has the level 'new' in row 12"),
        ("x", "n/a", "Column 'x' must hold numbers, but has the text 'n/a' in row 12"),
        ("x", -np.inf, "Column 'x' has an infinite value, -inf, in row 12"),
        ("z", 0, "log(z) is undefined, infinite or too large in row 12, where 'z' is 0"),
        ("k", 9, "Column 'k' has the level '9' in row 12"),
    ],
)
def test_bad_new_values_are_named(table, column, value, message):
    design = learn("x + log(z) + a + factor(k)", table)
    new = table[10:].astype(object)
    new.loc[12, column] = value
    with pytest.raises(InputError, match=re.escape(message)):
        design.matrix(new)
    with pytest.raises(InputError, match=f"no column '{column}'"):
        design.matrix(table.drop(columns=column))


def test_later_collinear_and_constant_columns_are_dropped(table):
    table = table.assign(both=table.x / 3 + table.z, same=0.1, one="only")
    table = table[(table.a != "r") | (table.b != "v")]
    design = learn("x + both + z + same + one + a*b", table)
    assert design.aliased == ("z", "same", "one", "a[r]:b[v]")
    assert design.slices["z"] == slice(3, 3)
    assert_array_equal(design.matrix(table), prepare(f"y ~ {design.formula}", table).matrix)
    assert np.linalg.matrix_rank(design.matrix(table)) == len(design.names) == 7
    with pytest.raises(InputError, match="level 'other'"):
        design.matrix(table.assign(one="other"))


@pytest.mark.parametrize(("mean", "unit"), [(0, 1e-60), (0, 1e60), (1e9, 1), (1e12, 1)])
def test_aliasing_does_not_depend_on_units_or_means(table, mean, unit):
    table["far"] = mean + unit * table.x
    for text in ["far + z", "0 + a + far", "far*a", "0 + far"]:
        assert learn(text, table).aliased == ()
    assert learn("far + x + z", table).aliased == ("x",)
    assert learn("x + far + z", table).aliased == ("far",)


def test_a_constant_is_aliased_only_by_another(table):
    table["same"] = np.where(table.flag, 0.3, 0.1 + 0.2)
    assert learn("same + s(same) + scale(same)", table).names == ("Intercept",)
    assert learn("0 + same + x", table).aliased == ()


def test_oversized_designs_are_refused(monkeypatch):
    count = np.arange(6_000)
    table = pd.DataFrame({"x": count, "id": count.astype(str), "g": (count % 1_000).astype(str)})
    for text, rows, message in [
        ("id", 50, "'id' has 50 different values in 50 rows, so it looks like an identifier"),
        ("factor(floor(x/2))", 6_000, "3,000 levels; the limit is 1,000"),
        ("g*x*log1p(x)", 6_000, "4,000 coefficients, but the limit is 2,000"),
        ("x + log1p(x) + I(x^2)", 3, "4 coefficients, but there are only 3"),
    ]:
        with pytest.raises(InputError, match=message):
            learn(text, table[:rows])
    monkeypatch.setattr("dme_core.terms.rows.MAX_CELLS", 1_000_000)
    with pytest.raises(InputError, match="6,000 rows by 1,000 columns"):
        learn("g", table)
