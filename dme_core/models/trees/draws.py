"""Draws of a forest, frozen: a table of splits that can be evaluated on any rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel
from dme_core.models.numerics.vectors import BLOCK, add_scaled, aligned_zeros
from dme_core.models.posterior import DrawReader
from dme_core.models.trees.gates import cut_position, gate_slope, split_levels, split_numbers
from dme_core.models.trees.moves import Forest
from dme_core.models.trees.positions import Positions
from dme_core.models.trees.prior import TreePrior
from dme_core.models.trees.structure import NODES, split_at, step_at

# A draw is rows of 32-bit words: one for its constant (node 0), then its splits, tree by tree and
# parents first. STEP, CUT and SLOPE are floats. A factor's subset takes the words from CUT on.
NODE, VARIABLE, STEP, CUT, SLOPE = range(5)


def record_width(levels: Array) -> int:
    return CUT + max(2, -(-int(levels.max(initial=0)) // 32))


@kernel()
def record_forest(forest: Forest, prior: TreePrior, words: Array, floats: Array) -> int:
    """Write one draw, and count its rows. `floats` is a view of `words`."""
    constant, row = 0.0, 1
    for index in range(len(forest.trees)):
        tree = forest.trees[index]
        constant += tree.value[1]
        for place in range(tree.size):
            node = split_at(tree, place)
            rule = forest.rules[index, node]
            words[row, NODE], words[row, VARIABLE] = node, rule.variable
            floats[row, STEP] = step_at(tree, node)
            for word in range(words.shape[1] - CUT):
                words[row, CUT + word] = rule.subset[word]
            if not prior.levels[rule.variable]:
                floats[row, CUT] = cut_position(rule.cut, prior.cuts)
                floats[row, SLOPE] = gate_slope(tree.bandwidth)
            row += 1
    words[0, :] = 0
    floats[0, STEP] = constant
    return row


@kernel()
def _evaluate(
    values: Floats,
    words: Array,
    floats: Array,
    starts: Array,
    levels: Array,
    positions: Array,
    scale: float,
    weights: Array,
) -> None:
    weights[1, :] = 1
    for start in range(0, positions.shape[1], BLOCK):
        length = min(BLOCK, positions.shape[1] - start)
        total = weights[0][:length]
        for draw in range(len(values)):
            total[:] = floats[starts[draw], STEP]
            for row in range(starts[draw] + 1, starts[draw + 1]):
                node, variable = np.int64(words[row, NODE]), words[row, VARIABLE]
                parent, column = weights[node][:length], positions[variable][start:]
                left, right = weights[2 * node], weights[2 * node + 1][:length]
                if levels[variable]:
                    split_levels(left, right, parent, column, words[row][CUT:], levels[variable])
                else:
                    cut, slope = np.float64(floats[row, CUT]), np.float64(floats[row, SLOPE])
                    split_numbers(left, right, parent, column, cut, slope)
                add_scaled(total, np.float64(floats[row, STEP]), right)
            block = values[draw][start : start + length]
            for entry in range(len(block)):
                block[entry] = scale * total[entry]


@dataclass(frozen=True, eq=False)
class ForestDraws:
    positions: Positions
    words: Array
    starts: Array  # the first row of each draw, then the number of rows
    scale: float  # from the sampler's units to the predictor's

    @classmethod
    def of(cls, draws: Sequence[Array], positions: Positions, scale: float) -> "ForestDraws":
        starts = np.cumsum([0, *map(len, draws)])
        return cls(positions, np.concatenate(draws), starts, scale)

    def at(self, codes: Floats) -> DrawReader:
        return self.at_positions(self.positions.of(codes), len(codes))

    def at_positions(self, placed: Array, rows: int) -> DrawReader:
        def read(draws: slice) -> Floats:
            first, last, _ = draws.indices(len(self.starts) - 1)
            values = np.empty((last - first, rows))
            _evaluate(
                values,
                self.words,
                self.words.view(np.float32),
                self.starts[first : last + 1],
                self.positions.levels,
                placed,
                self.scale,
                aligned_zeros((NODES, BLOCK + 16)),
            )
            return values

        return read
