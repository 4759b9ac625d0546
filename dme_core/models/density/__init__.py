"""Density regression: the anchor's normal curve, tilted by a forest."""
