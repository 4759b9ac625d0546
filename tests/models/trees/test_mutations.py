"""The checks of exactness can fail. benchmarks/mutations.py tries many more faults."""

from dataclasses import replace

import pytest

from benchmarks.mutations import first_failure, write_faulty_copy
from tests.models.trees import checks
from tests.models.trees.problems import UPDATES
from tests.monte_carlo import failures


@pytest.mark.parametrize(
    ("check", "prior"),
    [
        (checks.without_data, UPDATES["soft"]),
        (checks.geweke, replace(UPDATES["indexed"], learns_sigma=True)),
        (
            checks.enumerated,
            replace(UPDATES["indexed"], levels=(0, 2), trees=1, cuts=3, max_depth=2),
        ),
    ],
    ids=["prior", "Geweke", "enumeration"],
)
def test_an_acceptance_ratio_that_is_off_by_a_third_is_caught(check, prior):
    assert failures(check(prior, odds_factor=4 / 3))


def test_a_fault_in_the_source_of_a_proposal_is_caught(request):
    folder = request.config.cache.mkdir("faulty-sampler")  # a lasting place, to compile only once
    write_faulty_copy(folder, ["grow forgets that a twig is lost"])
    test = "test_without_data_the_chain_draws_from_the_prior[indexed]"
    assert first_failure(folder, 1, f"tests/models/trees/test_exactness.py::{test}") == test
