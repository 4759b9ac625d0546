"""The fit's thin methods reach their summaries, and remember what is dear."""

import pandas as pd
import pytest

import dme_core as dme
from dme_core.summaries.effects import variable_use
from tests.summaries.posteriors import random_table


@pytest.fixture(scope="module")
def fit():
    table = random_table().assign(y=lambda table: table.y + 3 * table.x)
    return dme.fit("y ~ x + z + g", table, chains=2, warmup=50, draws=50, seed=1)


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: fit.local_effects("x"),
        lambda fit: fit.residual_checks(),
        lambda fit: fit.loo(),
        lambda fit: fit.select(search="lasso"),
    ],
)
def test_dear_answers_are_remembered(fit, ask):
    assert ask(fit) is ask(fit)


def test_a_caller_cannot_spoil_a_remembered_table(fit):
    spoiled = fit.variable_use()
    spoiled["share"] = 0
    pd.testing.assert_frame_equal(fit.variable_use(), variable_use(fit))


def test_selection_takes_its_options_and_names_a_slip(fit):
    assert fit.select().terms[0] == "x"
    assert fit.select(force="z").terms[0] == "z"
    with pytest.raises(dme.InputError, match="Did you mean 'search'"):
        fit.select(serch="lasso")
