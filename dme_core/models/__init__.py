"""Families, samplers, the chain runner and the posterior that they yield."""
