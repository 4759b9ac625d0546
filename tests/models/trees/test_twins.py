"""After many sweeps, everything that the kernels cache or store equals its naive twin."""

from dataclasses import replace

import numpy as np
import pytest

from dme_core.models.numerics.vectors import BLOCK
from dme_core.models.trees import collapsed
from dme_core.models.trees.positions import Positions
from tests.models.trees import naive
from tests.models.trees.problems import UPDATES, Problem, state_of

SHAPES = {
    "long and wide": {"rows": 2 * BLOCK + 50, "columns": collapsed.MAX_COLLAPSED + 6},
    "small": {"rows": 60, "columns": 3},
    "unweighted": {"rows": 8_300, "columns": 2, "weight": 1.0},
}
COLLAPSED = [(update, shape) for update in ("soft", "hard") for shape in list(SHAPES)[:2]]
INDEXED = [("indexed", shape) for shape in SHAPES]


class Swept:
    def __init__(self, update, shape):
        rng = np.random.default_rng(0)
        self.prior = replace(
            UPDATES[update], levels=(0, 0, 3, 70), cuts=255, max_depth=6, learns_sigma=True
        )
        problem = Problem.random(self.prior, rng, **SHAPES[shape])
        x, z, few, many = problem.positions
        truth = np.sin(6 * x) * z + (few == 1) * x + (many % 3 == 0)
        self.problem = problem.observing(truth, 0.5, rng)
        self.chain = self.problem.chain(rng)
        self.kept = self.chain.advance(4, 2_000 if shape == "small" else 150)
        self.state = state_of(self.chain, self.prior)
        self.rows = len(truth)

    def basis(self, tree):
        return naive.leaf_basis(tree, self.problem.positions, self.prior.cuts)


@pytest.fixture(scope="module")
def runs():
    return {case: Swept(*case) for case in COLLAPSED + INDEXED}


@pytest.fixture
def run(runs, update, shape):
    return runs[update, shape]


@pytest.mark.parametrize(("update", "shape"), COLLAPSED + INDEXED)
def test_the_running_residual_is_that_of_the_state(run):
    mean = run.problem.mean(run.state.trees, run.kept["raw_coefficients"][-1])
    np.testing.assert_allclose(run.kept["predictor"][-1], mean, atol=3e-4)
    on_prior_rows = run.chain.rows.residual[run.rows :][: run.problem.matrix.shape[1]]
    np.testing.assert_allclose(on_prior_rows, -run.kept["raw_coefficients"][-1], atol=3e-4)


@pytest.mark.parametrize(("update", "shape"), COLLAPSED + INDEXED)
def test_stored_draws_reproduce_the_samplers_predictor(run):
    model = run.chain.shared
    read = model.freeze(list(run.kept["state"])).at_positions(model.placed, run.rows)
    stored = read(slice(None)) + run.kept["raw_coefficients"] @ run.problem.matrix.T
    np.testing.assert_allclose(stored, run.kept["predictor"], atol=3e-4)
    np.testing.assert_array_equal(read(slice(1, 3)), read(slice(None))[1:3])


@pytest.mark.parametrize(("update", "shape"), COLLAPSED + INDEXED)
def test_trees_keep_their_invariants(run):
    forest = run.chain.forest
    variables = [variable for tree in run.state.trees for variable, _ in tree.rules.values()]
    assert len(variables) > 3
    assert forest.uses.tolist() == np.bincount(variables, minlength=4).tolist()
    for record, tree in zip(forest.trees, run.state.trees, strict=True):
        nodes = record["splits"][: record["size"]].tolist()
        assert sorted(nodes) == np.flatnonzero(record["is_split"]).tolist()
        for place, node in enumerate(nodes):
            assert node == 1 or node // 2 in nodes[:place]
            assert naive.depth(node) < run.prior.max_depth
            assert record["value"][node] == record["value"][2 * node]
            variable, division = tree.rules[node]
            levels = run.prior.levels[variable]
            assert 0 < len(division) < levels if levels else 0 <= division < run.prior.cuts


@pytest.mark.parametrize(("update", "shape"), INDEXED)
def test_each_rows_leaf_and_each_leafs_mass_are_current(run):
    for index, tree in enumerate(run.state.trees):
        leaves, basis = naive.leaves(tree.rules), run.basis(tree)
        leaf_of = run.chain.work.leaf_of[index]
        np.testing.assert_array_equal(leaf_of[: run.rows], basis @ leaves)
        assert not leaf_of[run.rows :].any()
        masses = run.chain.forest.trees[index]["mass"][leaves]
        np.testing.assert_allclose(masses, run.problem.weights @ basis, atol=1e-6 * run.rows)


@pytest.mark.parametrize(("update", "shape"), COLLAPSED)
def test_the_evidence_from_cached_products_is_the_marginal_likelihood(run):
    chain, sigma, leaf_sd = run.chain, 0.6, 0.4
    anchor = chain.rows.anchor[: collapsed.MAX_COLLAPSED].astype(float)
    residual, root = chain.rows.residual.astype(float), chain.rows.root[: run.rows]

    def padded(columns):
        return np.pad(columns.T * root, [(0, 0), (0, len(residual) - run.rows)])

    for index, tree in enumerate(run.state.trees):
        basis = padded(run.basis(tree))
        target = residual + list(tree.values.values()) @ basis
        apart = basis - basis @ anchor.T @ anchor
        precision = np.eye(len(basis)) + apart @ apart.T * (leaf_sd / sigma) ** 2
        linear = apart @ target * leaf_sd / sigma**2
        exact = (linear @ np.linalg.solve(precision, linear) - np.linalg.slogdet(precision)[1]) / 2

        products = chain.work.products[index : index + 1].copy()[0]
        for column in [0, *tree.rules]:
            reach = naive.reach(tree, 2 * column + 1, run.problem.positions, run.prior.cuts)
            products["residual"][column] = padded(reach[:, None])[0] @ target
        record, algebra = chain.forest.trees[index], chain.work.algebra[0]
        found = collapsed._log_evidence(record, products, anchor @ target, sigma, leaf_sd, algebra)
        assert found == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("binned", [False, True])
def test_positions_rise_from_zero_to_one_in_any_units(binned):
    column = np.sort(np.random.default_rng(0).lognormal(size=500))
    codes = np.column_stack([column, 1e9 + 1e3 * column, -1e-9 * column, np.arange(500) % 7])
    positions = Positions.learn(codes, np.array([0, 0, 0, 7]), binned)
    plain, shifted, mirrored, factor = positions.of(codes)[:, :500]
    assert (plain[0], plain[-1]) == (0, 1)
    assert (np.diff(plain) >= 0).all()
    np.testing.assert_allclose(shifted, plain, atol=1e-6)
    np.testing.assert_allclose(1 - mirrored, plain, atol=0.005)
    np.testing.assert_array_equal(factor, codes[:, 3])
    beyond = positions.of(np.array([[-1.0, 2e9, -1.0, 0.0]]))[:3, 0]
    assert beyond.tolist() == [0, 1, 0]
