"""Simple descriptions of a posterior. Each reads only `Posterior` and its family."""
