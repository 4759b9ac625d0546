"""Metropolis-Hastings proposals for one tree, shared by both kinds of update."""

from typing import NamedTuple

import numpy as np

from dme_core.arrays import Array
from dme_core.models.compiled import kernel
from dme_core.models.trees.prior import (
    TreePrior,
    divides_levels,
    draw_below,
    draw_division,
    draw_variable,
)
from dme_core.models.trees.structure import (
    NODES,
    Record,
    add_split,
    copy_rule,
    depth_of,
    is_twig,
    list_leaves,
    list_twigs,
    remove_split,
)

GROW, PRUNE, CHANGE, NUDGE, SOFTEN = range(5)

MOVE = np.dtype(
    [
        ("kind", np.int64),
        ("node", np.int64),
        ("ratio", np.float64),  # of prior and proposal densities; zero if there is no such move
        ("bandwidth", np.float64),
        ("nodes", np.int64, NODES),  # scratch
    ]
)
# No tree has a node 0, so that slot of its rules holds the rule that a move would put in.
SPARE = 0


class Forest(NamedTuple):
    trees: Array  # of TREE
    rules: Array  # of RULE: (trees, SPLIT_NODES + 1); the last is scratch
    uses: Array  # the number of splits on each predictor
    hyper: Array  # one HYPER
    move: Array  # one MOVE


@kernel()
def _propose_grow(tree: Record, move: Record, prior: TreePrior, rng: np.random.Generator) -> None:
    twigs_after = list_twigs(tree, move.nodes) + 1
    leaves = list_leaves(tree, move.nodes)
    move.node = move.nodes[draw_below(leaves, rng)]
    if move.node > 1 and is_twig(tree, move.node >> 1):
        twigs_after -= 1
    move.ratio = prior.growth_odds[depth_of(move.node)] * leaves / twigs_after


@kernel()
def _propose_prune(tree: Record, move: Record, prior: TreePrior, rng: np.random.Generator) -> None:
    twigs = list_twigs(tree, move.nodes)
    move.node = move.nodes[draw_below(twigs, rng)]
    move.ratio = twigs / (prior.growth_odds[depth_of(move.node)] * tree.size)


@kernel()
def _nudge(rule: Record, prior: TreePrior, rng: np.random.Generator) -> bool:
    """Move a cut a little or a lot, or move one level across. False if that leaves the prior."""
    levels = prior.levels[rule.variable]
    if levels:
        level = draw_below(levels, rng)
        rule.subset[level >> 5] ^= np.uint32(1 << (level & 31))
        return divides_levels(rule, levels)
    reach = rng.random() ** 2 * 0.4 * prior.cuts
    step = 1 + int(reach * rng.random())
    rule.cut += step if rng.random() < 0.5 else -step
    return 0 <= rule.cut < prior.cuts


@kernel()
def propose(
    forest: Forest,
    index: int,
    kind: int,
    twigs_only: bool,
    prior: TreePrior,
    rng: np.random.Generator,
) -> Record:
    """Describe a move of tree `index`, which is left as it is. GROW and PRUNE must be as likely."""
    tree, rules, move = forest.trees[index], forest.rules[index], forest.move[0]
    move.kind, move.node, move.ratio = kind, 1, 1.0
    if kind == GROW:
        _propose_grow(tree, move, prior, rng)
    elif kind == SOFTEN:
        factor = np.exp(rng.standard_normal())
        move.bandwidth = tree.bandwidth * factor
        move.ratio = factor * np.exp((tree.bandwidth - move.bandwidth) / prior.mean_bandwidth)
    elif tree.size == 0:
        move.ratio = 0.0
        return move
    elif kind == PRUNE:
        _propose_prune(tree, move, prior, rng)
    elif twigs_only:
        move.node = move.nodes[draw_below(list_twigs(tree, move.nodes), rng)]
    else:
        move.node = tree.splits[draw_below(tree.size, rng)]

    if kind == NUDGE:
        copy_rule(rules[SPARE], rules[move.node], prior.levels)
        move.ratio = 1.0 if _nudge(rules[SPARE], prior, rng) else 0.0
    elif kind in (GROW, CHANGE):
        # The rule comes from its prior given all the other splits, so both cancel in the ratio.
        replaced = int(kind == CHANGE)
        leaving = rules[move.node * replaced].variable
        forest.uses[leaving] -= replaced
        rules[SPARE].variable = draw_variable(
            prior, forest.hyper[0].concentration, forest.uses, rng
        )
        forest.uses[leaving] += replaced
        draw_division(rules[SPARE], prior, rng)
    return move


@kernel()
def toggle(forest: Forest, index: int, levels: Array) -> None:
    """Make the proposed move, and leave the one that would undo it in its place."""
    tree, rules, move = forest.trees[index], forest.rules[index], forest.move[0]
    if move.kind == SOFTEN:
        tree.bandwidth, move.bandwidth = move.bandwidth, tree.bandwidth
        return
    forest.uses[rules[move.node].variable] -= move.kind != GROW
    forest.uses[rules[SPARE].variable] += move.kind != PRUNE
    copy_rule(rules[-1], rules[move.node], levels)
    copy_rule(rules[move.node], rules[SPARE], levels)
    copy_rule(rules[SPARE], rules[-1], levels)
    if move.kind == GROW:
        add_split(tree, move.node)
        move.kind = PRUNE
    elif move.kind == PRUNE:
        remove_split(tree, move.node)
        move.kind = GROW


@kernel()
def accepts(move: Record, log_likelihood_gain: float, rng: np.random.Generator) -> bool:
    return rng.random() < move.ratio * np.exp(log_likelihood_gain)
