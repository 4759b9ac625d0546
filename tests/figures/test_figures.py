import html

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dme_core.figures import draws, predictions, subgroups
from dme_core.figures.theme import literal
from dme_core.formatting import figures, percent, with_interval
from dme_core.summaries.residual_tree import Node, ResidualTree


@given(st.text("<>&$%{}b/;lt#36 "))
def test_literal_text_holds_no_markup_and_reads_back(text):
    assert not set(literal(text)) & set("<>$%")
    assert html.unescape(literal(text)) == text


def test_numbers_read_as_they_are():
    shown = [figures(value) for value in (-0.035812, 12345.6, 0, 2e-9)]
    assert shown == ["−0.0358", "12,346", "0", "2e−09"]
    assert with_interval(100.0012, 100.001, 100.0014) == "100.00120 (100.00100 to 100.00140)"
    assert [percent(share) for share in (0.9042, 0.99999, 1)] == ["90.4%", "over 99.9%", "100.0%"]


def test_the_two_coefficient_densities_share_a_scale():
    values = np.random.default_rng(0).normal(5, 0.01, (4, 500))
    bars, curve = draws.coefficient_posterior(values, 5.02, 0.03, "x").data
    width = bars.x[1] - bars.x[0]
    assert bars.y.sum() * width == pytest.approx(1)
    assert bars.x @ bars.y * width == pytest.approx(values.mean(), abs=width / 2)
    np.testing.assert_allclose(curve.y, stats.norm(5.02, 0.03).pdf(curve.x))


@pytest.mark.parametrize("r2", [1.0, 0.5, -0.2])
def test_constant_r2_draws_are_in_view(r2):
    figure = draws.r2_posterior(np.full((4, 50), r2), r2)
    low, high = figure.layout.xaxis.range
    bars, overall = figure.data
    assert low < bars.x[bars.y.argmax()] < high
    assert overall.x[0] == r2


def test_long_traces_are_thinned_without_moving_their_draws():
    chain = draws.trace(np.tile(np.arange(1.0, 10_001), (4, 1)), "x").data[0]
    assert 4 * len(chain.y) <= draws.MOST_TRACE_POINTS
    np.testing.assert_array_equal(chain.y, chain.x0 + chain.dx * np.arange(len(chain.y)))


def test_a_big_scatter_is_thinned_in_pairs():
    full = np.arange(100_000.0)
    points = predictions.projected_against_full(full, 2 * full, "y").data[0]
    assert (points.type, len(points.x)) == ("scatter", predictions.MOST_POINTS)
    np.testing.assert_array_equal(points.y, 2 * points.x)


def test_each_leaf_is_drawn_level_with_its_own_misfit():
    def node(id, parent, depth, text, mean, is_leaf):
        return Node(id, parent, depth, text, text, text, 10, 0.5, mean, mean - 1, mean + 1, is_leaf)

    nodes = (
        node(0, None, 0, "all", 0, False),
        node(1, 0, 1, "<b>", -2, True),
        node(2, 0, 1, "rest", 1, False),
        node(3, 2, 2, "low", 0.5, True),
        node(4, 2, 2, "high", 3, True),
    )
    figure = subgroups.residual_tree(ResidualTree(nodes, np.array([1, 3, 4]), 0.5), "y")
    rows = {label.text: label.y for label in figure.layout.annotations}
    assert {marks.name: (*marks.x, *marks.y) for marks in figure.data[1:]} == {
        "Summary too high": (-2, rows["&lt;b&gt;"]),
        "Unclear": (0.5, rows["low"]),
        "Too low": (3, rows["high"]),
    }
    assert rows["rest"] == (rows["low"] + rows["high"]) / 2
