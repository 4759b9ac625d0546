"""The tree model written slowly and obviously, sharing no code with the sampler."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np


@dataclass(frozen=True)
class Prior:
    """The defaults grow bushy trees, in which a wrong proposal ratio shows soonest."""

    levels: tuple = (0, 0, 3)
    trees: int = 3
    cuts: int = 7
    base: float = 0.8
    power: float = 0.7
    max_depth: int = 4
    mean_bandwidth: float = 0.0
    scale: float = 0.7
    learns_scale: bool = False
    sparse: bool = False
    learns_sigma: bool = False  # half-Cauchy(1) if so, and one if not

    def split_chance(self, node):
        level = depth(node)
        return self.base / (1 + level) ** self.power if level < self.max_depth else 0.0


@dataclass
class Tree:
    rules: dict  # node -> (variable, a cut or the frozenset of levels that go right)
    bandwidth: float = 0.0
    values: dict = field(default_factory=dict)  # leaf -> value


@dataclass
class State:
    trees: list
    sigma: float
    scale: float
    concentration: float


def depth(node):
    return node.bit_length() - 1


def leaves(rules, node=1):
    return leaves(rules, 2 * node) + leaves(rules, 2 * node + 1) if node in rules else [node]


def share_right(rule, bandwidth, positions, cuts):
    variable, division = rule
    if isinstance(division, frozenset):
        return np.isin(positions[variable], list(division)).astype(float)
    distance = positions[variable] - (division + 0.5) / cuts
    if bandwidth == 0:
        return (distance > 0).astype(float)
    ramp = np.clip(0.5 + distance / (12 * bandwidth), 0, 1)
    return ramp**3 / (ramp**3 + (1 - ramp) ** 3)


def reach(tree, node, positions, cuts):
    """The share of each row that arrives at a node."""
    if node == 1:
        return np.ones(positions.shape[1])
    right = share_right(tree.rules[node // 2], tree.bandwidth, positions, cuts)
    return reach(tree, node // 2, positions, cuts) * (right if node % 2 else 1 - right)


def leaf_basis(tree, positions, cuts):
    return np.column_stack([reach(tree, leaf, positions, cuts) for leaf in leaves(tree.rules)])


def forest_fit(trees, positions, cuts):
    return sum(
        value * reach(tree, leaf, positions, cuts)
        for tree in trees
        for leaf, value in tree.values.items()
    )


def draw_state(prior, rng):
    """From the prior, with the variables' Dirichlet weights drawn rather than integrated out."""
    count = len(prior.levels)
    concentration, chances = float(count), np.full(count, 1 / count)
    if prior.sparse:
        share = rng.beta(2, 1)
        concentration = count * share / (1 - share)
        shape = concentration / count
        # Gamma variates by their logarithms, which a tiny shape cannot round to zero.
        logs = np.log(rng.gamma(shape + 1, size=count)) + np.log(rng.random(count)) / shape
        chances = np.exp(logs - logs.max())
    scale = prior.scale
    if prior.learns_scale:  # half-Cauchy, cut off at 30 times its scale
        scale *= np.tan(rng.random() * np.arctan(30))
    ends = np.cumsum(chances) / chances.sum()
    trees = [_draw_tree(prior, ends, scale, rng) for _ in range(prior.trees)]
    sigma = abs(rng.standard_cauchy()) if prior.learns_sigma else 1.0
    return State(trees, sigma, scale, concentration)


def _draw_tree(prior, ends, scale, rng):
    tree, waiting = Tree({}, rng.exponential(prior.mean_bandwidth)), [1]
    while waiting:
        node = waiting.pop()
        if rng.random() < prior.split_chance(node):
            variable = int(ends.searchsorted(rng.random()))
            tree.rules[node] = variable, _draw_division(prior.levels[variable], prior.cuts, rng)
            waiting += [2 * node, 2 * node + 1]
        else:
            tree.values[node] = rng.normal(0, scale / prior.trees**0.5)
    return tree


def _draw_division(levels, cuts, rng):
    if not levels:
        return int(rng.integers(cuts))
    while True:
        right = frozenset(np.flatnonzero(rng.random(levels) < 0.5).tolist())
        if 0 < len(right) < levels:
            return right


def every_tree(prior, node=1):
    """Each set of rules with its prior probability, when every variable is as likely."""
    chance = prior.split_chance(node)
    yield {}, 1 - chance
    if not chance:
        return
    below = [list(every_tree(prior, child)) for child in (2 * node, 2 * node + 1)]
    for variable, levels in enumerate(prior.levels):
        subsets = [
            frozenset(level for level in range(levels) if bits >> level & 1)
            for bits in range(1, 2**levels - 1)
        ]
        divisions = subsets or range(prior.cuts)
        each = chance / len(prior.levels) / len(divisions)
        for division, (left, of_left), (right, of_right) in product(divisions, *below):
            yield {node: (variable, division)} | left | right, each * of_left * of_right


def log_normal_density(values, covariance):
    """Up to a constant; `covariance` may be a stack."""
    solved = np.linalg.solve(covariance, values[:, None])[..., 0]
    return -(np.linalg.slogdet(covariance)[1] + solved @ values) / 2


def features(state, prior):
    """Numbers with light tails that between them describe every part of a state."""
    trees = state.trees
    splits = [(node, *rule) for tree in trees for node, rule in tree.rules.items()]
    variables = [variable for _, variable, _ in splits]
    cuts = [(cut + 0.5) / prior.cuts for _, v, cut in splits if not prior.levels[v]]
    subsets = [(prior.levels[v], right) for _, v, right in splits if prior.levels[v]]
    unit = state.scale / len(trees) ** 0.5
    values = [value / unit for tree in trees for value in tree.values.values()]
    found = {
        "splits": len(splits),
        "stumps": sum(not tree.rules for tree in trees),
        "single splits": sum(len(tree.rules) == 1 for tree in trees),
        "twigs": sum(
            2 * node not in tree.rules and 2 * node + 1 not in tree.rules
            for tree in trees
            for node in tree.rules
        ),
        "depth": sum(depth(max(tree.values)) for tree in trees),
        "right less left": sum(2 * (node % 2) - 1 for node, _, _ in splits if node > 1),
        "variables used": len(set(variables)),
        "commonest variable's share": max(map(variables.count, variables), default=0)
        / max(len(splits), 1),
        "cuts": sum(cut - 0.5 for cut in cuts),
        "cuts' spread": sum((cut - 0.5) ** 2 - (1 - prior.cuts**-2) / 12 for cut in cuts),
        "levels sent right": sum(len(right) / levels - 0.5 for levels, right in subsets),
        "last level sent right": sum((levels - 1 in right) - 0.5 for levels, right in subsets),
        "undivided factors": sum(len(right) in (0, levels) for levels, right in subsets),
        "leaves": sum(values),
        "leaves' spread": sum(value**2 - 1 for value in values),
        "leaves' likeness": sum(values) ** 2 / len(values),
    }
    found |= {f"uses of {v}": variables.count(v) for v in range(len(prior.levels))}
    positive = {
        "bandwidth": (prior.mean_bandwidth, [tree.bandwidth for tree in trees]),
        "scale": (prior.learns_scale * prior.scale, [state.scale]),
        "concentration": (prior.sparse * len(prior.levels), [state.concentration]),
        "sigma": (prior.learns_sigma, [state.sigma]),
    }
    for name, (typical, numbers) in positive.items():
        if typical:
            found[name] = sum(number / (number + typical) for number in numbers)
            found[f"{name}'s spread"] = sum(abs(n / (n + typical) - 0.5) for n in numbers)
    return found
