"""Gaussian-process expansions."""
