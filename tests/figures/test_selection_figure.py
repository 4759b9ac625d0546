import numpy as np
import pytest

from dme_core.figures.selection import selection_path
from dme_core.summaries.selection import select
from tests.summaries.posteriors import known_fit, random_table


@pytest.mark.parametrize("size", ["explanatory_power", "expected_kl"])
def test_the_path_is_split_at_the_chosen_size_and_names_stay_text(size):
    table = random_table().assign(**{"<b>u</b>": lambda t: 30 * t.w})
    selection = select(known_fit("y ~ x + z + `<b>u</b>`", table), size=size)
    figure = selection_path(selection)
    _, selected, left_out, goal = figure.data
    assert list(selected.y) == [0, 1]
    np.testing.assert_array_equal([*selected.x, *left_out.x], selection.path[size])
    assert goal.x[0] == selection.goal
    assert "&lt;b&gt;u" in figure.layout.yaxis.ticktext[1]
