import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

from dme_core.errors import InputError
from dme_core.terms import prepare


def natural_by_truncated_powers(x, knots):
    """Hastie, Tibshirani and Friedman's basis, with the constant."""
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    ratios = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, ratios[:, :-1] - ratios[:, -1:]])


def assert_spans(matrix, columns):
    assert_allclose(matrix @ np.linalg.lstsq(matrix, columns)[0], columns, atol=1e-7)


@pytest.mark.parametrize(("term", "knots"), [("ns(z, 4)", 5), ("s(z)", 10), ("s(z, k=4)", 4)])
def test_natural_splines_inside_and_beyond_the_range(table, term, knots):
    grid = np.linspace(-20, 30, 2_000)
    matrix = prepare(f"y ~ {term}", table).design.matrix(pd.DataFrame({"z": grid}))
    expected = natural_by_truncated_powers(grid, np.quantile(table.z, np.linspace(0, 1, knots)))
    assert matrix.shape == expected.shape
    assert_spans(matrix, expected)


def test_b_splines(table):
    knots = np.r_[[table.z.min()] * 4, 1, 2, [table.z.max()] * 4]
    expected = BSpline.design_matrix(table.z, knots, 3).toarray()[:, 1:]
    assert_allclose(prepare("y ~ 0 + bs(z, knots=c(2, 1))", table).matrix, expected, atol=1e-12)


def test_orthogonal_polynomials():
    matrix = prepare("y ~ 0 + poly(x, 2)", pd.DataFrame({"y": 0, "x": 1e9 + np.arange(5)})).matrix
    assert_allclose(matrix[:, 0] * np.sqrt(10), [-2, -1, 0, 1, 2], atol=1e-12)
    assert_allclose(matrix[:, 1] * np.sqrt(14), [2, -1, -2, -1, 2])


def test_the_penalty_is_the_integrated_squared_second_derivative(table):
    data = prepare("y ~ s(x)", table)
    grid = pd.DataFrame({"x": np.linspace(table.x.min(), table.x.max(), 5_000)})
    bends = np.diff(data.design.matrix(grid), 2, axis=0)
    gram = bends.T @ bends
    assert_allclose(data.design.penalty, gram * 8 / np.trace(gram), atol=1e-4)
    assert_allclose(data.matrix.T @ data.matrix / len(table), np.eye(10), atol=1e-10)


def test_overlapping_smooths_are_centred_and_of_full_rank(table):
    data = prepare("y ~ s(x) + s(z) + te(x, z) + te(x, k)", table)
    widths = [at.stop - at.start for at in data.design.slices.values()]
    assert widths == [9, 9, 16, 3 + 12]
    assert np.linalg.matrix_rank(data.matrix) == 50
    assert data.design.aliased == ()
    assert_allclose(data.matrix[:, 1:].mean(axis=0), 0, atol=1e-10)
    assert_allclose(data.design.matrix(table[:3]), data.matrix[:3])
    free = data.matrix[:, np.diag(data.design.penalty) == 0]
    assert free.shape[1] == 6
    assert_spans(free, prepare("y ~ x*z + x*k", table).matrix)


def test_a_tensor_product_holds_every_product_of_its_margins(table):
    first, second = (
        natural_by_truncated_powers(v.to_numpy(), np.quantile(v, np.linspace(0, 1, size)))
        for v, size in ((table.x, 3), (table.z, 4))
    )
    matrix = prepare("y ~ te(x, z, k=c(3, 4))", table).matrix
    assert matrix.shape[1] == 12
    assert_spans(matrix, (first[:, :, None] * second[:, None]).reshape(len(table), -1))


def test_a_curve_for_each_level_or_along_a_number(table):
    curve = prepare("y ~ s(x, k=4)", table).matrix
    data = prepare("y ~ b + s(x, k=4, by=b)", table)
    assert data.matrix.shape[1] == 8
    assert_spans(data.matrix, curve * (table.b == "u").to_numpy()[:, None])
    assert_spans(prepare("y ~ s(x, k=4, by=z)", table).matrix, curve * table[["z"]].to_numpy())


def test_a_linear_term_beside_its_smooth_keeps_its_coefficient(table):
    design = prepare("y ~ s(x) + x", table).design
    assert design.slices == {"s(x)": slice(1, 9), "x": slice(9, 10)}
    assert design.aliased == ()


def test_few_values_give_few_basis_functions(table):
    table["k"] = np.where(table.flag, table.k / 10, table.k * 0.1)
    assert table.k.nunique() == 5
    assert prepare("y ~ s(k)", table).matrix.shape[1] == 4
    assert prepare("y ~ s(flag)", table).matrix.shape[1] == 2


@pytest.mark.parametrize(
    "values", [lambda x: 1e9 + x, lambda x: 1e-20 * x, lambda x: np.exp(3 * x)]
)
def test_smooths_bear_awkward_scales(table, values):
    matrix = prepare("y ~ s(x)", table.assign(x=values(table.x))).matrix
    assert_allclose(matrix.T @ matrix / len(table), np.eye(10), atol=1e-5)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("s(a)", "'a' must hold numbers"),
        ("s(x, k=2)", "from 3 to 100"),
        ("s(x * 1e140)", "Change their units"),
        ("te(x, x)", "all different"),
        ("poly(k, 4)", "more than 4 different values"),
        ("ns(z, knots=-1)", "all between"),
    ],
)
def test_impossible_curves_are_refused(table, term, message):
    with pytest.raises(InputError, match=message):
        prepare(f"y ~ {term}", table)
