"""Sizes past which a formula or a design is refused. docs/formulas.md states them."""

MAX_FORMULA_CHARACTERS = 100_000
MAX_NESTING = 50
MAX_TERMS = 2_000
MAX_EXPANSION_STEPS = 300_000
MAX_DESIGN_COLUMNS = 2_000
MAX_CELLS = 250_000_000
MAX_LEVELS = 1_000
MAX_BASIS_SIZE = 100
MAX_DEGREE = 10
# Squares of larger numbers overflow when they are summed.
MAX_MAGNITUDE = 1e150
# A curve raises its variable to powers, so its range must lie between this and its inverse.
MAX_CURVE_RANGE = 1e25
