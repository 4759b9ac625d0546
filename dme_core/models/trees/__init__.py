"""The tree expansion: soft and hard Bayesian additive regression trees."""
