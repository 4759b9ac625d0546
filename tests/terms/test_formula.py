import contextlib
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dme_core.errors import InputError
from dme_core.terms import literal, parse, prepare, quote

SMALL = pd.DataFrame(
    {
        "y": np.sin(np.arange(60)),
        "x": np.cos(np.arange(60)),
        "z": np.arange(60) % 7,
        "a": list("pqr") * 20,
    }
)


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("a*b", "a + b + a:b"),
        ("a:b + b:a + x + x", "x + a:b"),
        ("(a + b + x)^2", "a + b + x + a:b + a:x + b:x"),
        ("(a + b)**9", "a + b + a:b"),
        ("a/b/x", "a + a:b + a:b:x"),
        ("(a + b)/x", "a + b + a:b:x"),
        ("a + b %in% a", "a + b:a"),
        ("a*b - a:b", "a + b"),
        ("a*b:x", "a + b:x + a:b:x"),
        ("y ~ . - k - flag", "x + z + a + b"),
        ("log(y) ~ (. - k - flag - a - b)^2", "x + z + x:z"),
        (".", "y + x + z + k + a + b + flag"),
        ("-1 + x", "0 + x"),
        ("x + -1", "0 + x"),
        ("0 + x + 1", "x"),
        ("x - 0", "x"),
        ("y ~ 1", "1"),
        ("~ offset(log(z)) +\n x", "x + offset(log(z))"),
        ("I( (x+1) ** 2/(z-(k-1)) )", "I((x + 1)^2/(z - (k - 1)))"),
        ("poly(x,2,raw = T) + I(a=='p')", 'poly(x, 2, raw=TRUE) + I(a == "p")'),
    ],
)
def test_terms_are_those_of_r(table, text, right):
    formula = parse(text, table)
    assert formula.right == right
    assert parse(str(formula), table) == formula


def test_a_formula_lists_its_columns(table):
    formula = parse("I(y > 0) ~ log(z):a + s(x, by=b) + offset(k)", table)
    assert formula.outcome == "I(y > 0)"
    assert formula.outcome_columns == ("y",)
    assert formula.columns == ("x", "b", "z", "a", "k")
    assert [(term.label, term.factors, term.smooth) for term in formula.terms] == [
        ("s(x, by=b)", ("s(x, by=b)",), True),
        ("log(z):a", ("log(z)", "a"), False),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("y ~", "ends too early"),
        ("y = x", "Write ~"),
        ("y ~ x ~ z", "one ~"),
        ("y ~ (x", "never closed"),
        ("y ~ `x", "never closed"),
        ("y ~ x z", "unexpected 'z'"),
        ("y ~ X", "Did you mean 'x'"),
        ("y ~ . - flg", "Did you mean 'flag'"),
        ("y ~ x^2", "I(x^2)"),
        ("y ~ x/2", "I(x/2)"),
        ("y ~ x > 2", "inside I()"),
        ("y ~ x + (1 | a)", "Random effects"),
        ("y ~ 'x'", "Back-ticks"),
        ("y ~ lg(x)", "lg() is not a function"),
        ("y ~ log(x, 2, 3)", "does not match"),
        ("y ~ s(x, z)", "te(x, z)"),
        ("y ~ s(x):a", "by=group"),
        ("y ~ log(s(x))", "term of its own"),
        ("y ~ I(0 < x < 1)", "joined by &"),
        ("y ~ I(a == 'P')", "no level 'P'. Did you mean 'p'"),
        ("log(y) ~ x + y", "'y' is in the outcome"),
    ],
)
def test_mistakes_are_named(table, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse(text, table)


def test_an_unquoted_name_is_shown_in_back_ticks():
    with pytest.raises(InputError, match="`net-pay`"):
        parse("y ~ net-pay", SMALL.rename(columns={"x": "net-pay"}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x + " * 30_000 + "x", "characters"),
        ("(" * 5_000 + "x" + ")" * 5_000, "nested"),
        ("I(" + "(" * 45 + "x" + "^2*2+1>0&z|z)" * 45 + ")", "nested"),
        (".^999999999", "2,000 terms"),
        ("+".join(["(v0+v1+v2+v3+v4+v5+v6+v7+v8+v9)^10"] * 99), "too many terms"),
    ],
    ids=["long", "deep", "deep on the left", "many terms", "much work"],
)
def test_oversized_formulas_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, SMALL.assign(**{f"v{n}": 0.0 for n in range(40)}))


def test_a_sum_of_many_terms_is_not_deep():
    wide = pd.DataFrame(columns=[f"v{n}" for n in range(2_000)])
    assert len(parse(parse(".", wide).right, wide).terms) == 2_000


@pytest.mark.parametrize(
    "shape", ["y ~ {}", "y ~ I({})", "{} ~ x", "y ~ s(x, k={})", "y ~ {{{}}}", "y ~ `{}`"]
)
@pytest.mark.parametrize(
    "code",
    ["open({!r}, 'w')", "x.to_csv({!r})", "__import__('os').mkdir({!r})", "np.save({!r}, 1)"],
)
def test_python_in_a_formula_is_not_run(tmp_path, shape, code):
    with pytest.raises(InputError):
        prepare(shape.format(code.format(str(tmp_path / "made"))), SMALL)
    assert not list(tmp_path.iterdir())


@given(st.text(), st.text())
def test_any_name_and_level_can_be_written(name, level):
    name = name + "!" * (name in SMALL)
    table = SMALL.assign(a=[level, level + "2"] * 30).rename(columns={"a": name})
    data = prepare(f"y ~ 0 + as.numeric({quote(name)} == {literal(level)})", table)
    assert data.formula.columns == (name,)
    assert data.matrix[:, 0].tolist() == [1, 0] * 30


@given(st.floats(-1e100, 1e100))
def test_any_number_is_written_exactly(number):
    table = SMALL.assign(x=[number, np.nextafter(number, np.inf)] * 30)
    data = prepare(f"y ~ I(x <= {literal(np.float64(number))})", table)
    assert data.matrix[:, 1].tolist() == [1, 0] * 30


FUNCTIONS = "I log sqrt scale factor relevel poly ns bs s te ti c offset pmin ifelse sd cbind"
SIGNS = "+ - * / : ^ %in% == != < & |"
EXPRESSIONS = st.recursive(
    st.sampled_from(["x", "x", "z", "a", ".", "0", "1", "3", "1e140", "TRUE", "'p'"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(SIGNS.split()), inner),
        st.builds("{}({})".format, st.sampled_from(["", "-", "!", *FUNCTIONS.split()]), inner),
        st.builds(
            "{}({}, {}{})".format,
            st.sampled_from(FUNCTIONS.split()),
            inner,
            st.sampled_from(["", "", "", "k=", "by=", "knots=", "raw=", "scale=", "levels="]),
            inner,
        ),
    ),
    max_leaves=5,
)


@settings(max_examples=500)
@given(
    st.one_of(st.text(), st.text("xyz()`'\\+:~ ,=1"), EXPRESSIONS),
    st.sampled_from(["{}", "y ~ {}", "y ~ I({})", "{} ~ 1"]),
)
@pytest.mark.filterwarnings("error")
def test_any_text_gives_a_sound_design_or_an_input_error(text, shape):
    data = None
    with contextlib.suppress(InputError):
        data = prepare(shape.format(text), SMALL)
    if data is not None:
        assert parse(str(data.formula), SMALL) == data.formula
        assert np.isfinite(data.matrix).all()
        assert len(set(data.design.names)) == data.matrix.shape[1]
        np.testing.assert_allclose(data.design.matrix(SMALL[:5]), data.matrix[:5], atol=1e-12)
