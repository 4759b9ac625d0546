"""A tree while it is being sampled: one fixed-size record, with nodes numbered as in a heap.

The root is node 1, and the children of node i are 2i (left) and 2i + 1 (right).
"""

from typing import Any

import numpy as np

from dme_core.arrays import Array
from dme_core.models.compiled import kernel

Record = Any  # one element of a structured array, which kernels pass by reference

MAX_DEPTH = 6
SPLIT_NODES = 2**MAX_DEPTH  # only nodes below this number may split
NODES = 2 * SPLIT_NODES
SUBSET_WORDS = 32  # 1,024 levels, one bit each

# A numeric rule sends a row right past its `cut`; a factor's, if the level's bit is set.
RULE = np.dtype(
    [("variable", np.int32), ("cut", np.int32), ("subset", np.uint32, SUBSET_WORDS)], align=True
)
TREE = np.dtype(
    [
        ("size", np.int64),  # the number of splits
        ("bandwidth", np.float64),  # zero in a hard tree
        ("splits", np.uint8, SPLIT_NODES),  # their nodes, each after its parent
        ("is_split", np.uint8, NODES),
        ("value", np.float64, NODES),  # a split holds the value of its leftmost leaf
        ("mass", np.float64, NODES),  # the weight of a leaf's rows, where the update tracks it
    ],
    align=True,
)


@kernel()
def split_at(tree: Record, place: int) -> int:
    """The node of a split, widened from its byte so that arithmetic on it is safe."""
    return tree.splits[place] + 0


@kernel()
def depth_of(node: int) -> int:
    depth = 0
    while node > 1:
        node >>= 1
        depth += 1
    return depth


@kernel()
def descends(node: int, ancestor: int) -> bool:
    """Whether `node` is `ancestor` or lies under it."""
    while node > ancestor:
        node >>= 1
    return node == ancestor


@kernel()
def is_twig(tree: Record, node: int) -> bool:
    """Whether both children of a split are leaves."""
    return not (tree.is_split[2 * node] | tree.is_split[2 * node + 1])


@kernel()
def list_leaves(tree: Record, leaves: Array) -> int:
    """Write the leaves' nodes to the start of `leaves`, and count them."""
    leaves[0] = 1
    count = 0
    for index in range(tree.size):
        for side in range(2):
            child = 2 * split_at(tree, index) + side
            leaves[count] = child
            count += not tree.is_split[child]
    return tree.size + 1


@kernel()
def list_twigs(tree: Record, twigs: Array) -> int:
    count = 0
    for index in range(tree.size):
        twigs[count] = tree.splits[index]
        count += is_twig(tree, twigs[count])
    return count


@kernel()
def add_split(tree: Record, node: int) -> None:
    tree.splits[tree.size] = node
    tree.size += 1
    tree.is_split[node] = True


@kernel()
def remove_split(tree: Record, node: int) -> None:
    kept = 0
    for index in range(tree.size):
        tree.splits[kept] = tree.splits[index]
        kept += tree.splits[index] != node
    tree.size = kept
    tree.is_split[node] = False


@kernel()
def step_at(tree: Record, node: int) -> float:
    """What going right at a split adds to the root's value."""
    return tree.value[2 * node + 1] - tree.value[2 * node]


@kernel()
def subset_words(levels: int) -> int:
    return (levels + 31) >> 5


@kernel()
def copy_rule(target: Record, source: Record, levels: Array) -> None:
    target.variable, target.cut = source.variable, source.cut
    for word in range(subset_words(levels[source.variable])):
        target.subset[word] = source.subset[word]
