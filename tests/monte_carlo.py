"""Judge samplers in Monte Carlo standard errors, and by simulation-based calibration.

Quantities are mappings from a name to draws, either (draws,) or (chains, draws). Each check comes
down to a z-score a name, so that a test can also ask that a broken sampler be caught.
"""

import numpy as np

# With errors from 40 batches, a right sampler passes this about 99.997% of the time for each name.
LIMIT = 4.75
BATCHES = 40


def mean_and_error(draws):
    """By batch means, which allow for autocorrelation and for chains that disagree."""
    draws = np.asarray(draws, float).ravel()
    means = [batch.mean() for batch in np.array_split(draws, BATCHES)]
    return draws.mean(), np.std(means, ddof=1) / np.sqrt(BATCHES)


def z_scores(sampled, expected):
    """The gap between means, for each name in `expected`: exact numbers, or other draws."""
    scores = {}
    for name, reference in expected.items():
        mean, error = mean_and_error(sampled[name])
        truth, doubt = mean_and_error(reference) if np.ndim(reference) else (reference, 0.0)
        scores[name] = (mean - truth) / max(np.hypot(error, doubt), 1e-12 * abs(truth), 1e-300)
    return scores


def failures(scores):
    assert scores, "nothing was compared"
    return {name: round(float(z), 1) for name, z in scores.items() if not abs(z) < LIMIT}


def assert_none_fail(scores):
    assert not failures(scores), f"standard errors off: {failures(scores)}"


def assert_means_agree(sampled, expected):
    assert_none_fail(z_scores(sampled, expected))


def by_name(records):
    """From one mapping a draw to one array a name."""
    records = list(records)
    return {name: np.array([record[name] for record in records], float) for name in records[0]}


def calibration_scores(replicate, count, rng):
    """Simulation-based calibration (Talts et al. 2018).

    `replicate(rng)` draws a truth from the prior and data from the truth, and returns the truth's
    quantities with their posterior draws, thinned until nearly independent. The truth's rank among
    the draws is then uniform: a shift shows in its mean, and a wrong width in its spread.
    """
    ranks = []
    for _ in range(count):
        truth, draws = replicate(rng)
        ranks.append({name: _uniform_rank(truth[name], draws[name], rng) for name in truth})
    scores = {}
    for name, shares in by_name(ranks).items():
        scores[f"{name}, shift"] = (shares.mean() - 1 / 2) * np.sqrt(12 * count)
        scores[f"{name}, width"] = (np.mean((shares - 1 / 2) ** 2) - 1 / 12) * np.sqrt(180 * count)
    return scores


def _uniform_rank(truth, draws, rng):
    """Ties are broken at random, so discrete quantities have uniform ranks too."""
    draws = np.ravel(draws)
    below, tied = (draws < truth).sum(), (draws == truth).sum()
    return (below + rng.random() * (tied + 1)) / (len(draws) + 1)
