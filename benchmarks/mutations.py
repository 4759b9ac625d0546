"""Break the tree sampler on purpose, one fault at a time, and see which tests notice.

    python -m benchmarks.mutations [FAULT ...]

All the faults go into one copy of the package, each behind a switch that the kernels read as they
run, so that the copy is compiled once.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
# By name: a file of dme_core/models, an expression that it holds once, and a wrong one.
FAULTS = {
    "grow ignores the count of leaves": (
        "trees/moves.py",
        "leaves / twigs_after",
        "1 / twigs_after",
    ),
    "grow forgets that a twig is lost": (
        "trees/moves.py",
        "is_twig(tree, move.node >> 1)",
        "False",
    ),
    "prune counts one leaf too many": (
        "trees/moves.py",
        "prior.growth_odds[depth_of(move.node)] * tree.size",
        "prior.growth_odds[depth_of(move.node)] * (tree.size + 1)",
    ),
    "soften has no Jacobian": (
        "trees/moves.py",
        "factor * np.exp((tree.bandwidth - move.bandwidth) / prior.mean_bandwidth)",
        "np.exp((tree.bandwidth - move.bandwidth) / prior.mean_bandwidth)",
    ),
    "nudge leans right": ("trees/moves.py", "rng.random() < 0.5", "rng.random() < 0.7"),
    "nudge may empty a side": ("trees/moves.py", "divides_levels(rule, levels)", "True"),
    "the likelihood is tempered": (
        "trees/moves.py",
        "np.exp(log_likelihood_gain)",
        "np.exp(0.8 * log_likelihood_gain)",
    ),
    "the urn doubles its concentration": (
        "trees/prior.py",
        "rng.random() * (concentration + uses.sum())",
        "rng.random() * (2 * concentration + uses.sum())",
    ),
    "the concentration has another prior": (
        "trees/prior.py",
        "3 * np.log1p(share)",
        "3.5 * np.log1p(share)",
    ),
    "the stretch has a wrong Jacobian": (
        "trees/sweep.py",
        "ScaleLikelihood(0.0, 0.0, (overlap + length) / (unit * hyper.sigma), length / unit**2)",
        "ScaleLikelihood(-0.5, 0.0, (overlap + length) / (unit * hyper.sigma), length / unit**2)",
    ),
    "the stretch ignores the anchor": ("trees/sweep.py", "model.scores[column] ** 2", "0.0"),
    "the scale counts one leaf too few": ("trees/sweep.py", "float(count)", "count - 1.0"),
    "sigma keeps the anchor's part": (
        "trees/sweep.py",
        "draw_sigma(hyper.sigma, squares, model.noise, rng)",
        "draw_sigma(hyper.sigma, dot(rows.residual, rows.residual), model.noise, rng)",
    ),
    "sigma loses a degree of freedom": (
        "numerics/noise.py",
        "prior.degrees_of_freedom + 1",
        "prior.degrees_of_freedom",
    ),
    "steps are independent, not leaves": (
        "trees/collapsed.py",
        "product * signal**2 + shared",
        "product * signal**2 + (index == earlier)",
    ),
    "the anchor's scores go stale": (
        "trees/collapsed.py",
        "sign * _coefficient(tree, column) * products.anchor[column, entry]",
        "0.0",
    ),
    "columns under a move go stale": (
        "trees/collapsed.py",
        "descends(column, beneath)",
        "column == beneath",
    ),
    "backfitting has no determinant": (
        "trees/indexed.py",
        "np.sqrt(old_left * old_right / (new_left * new_right))",
        "1.0",
    ),
    "backfitting's leaves are too sure": (
        "trees/indexed.py",
        "np.sqrt(variance)",
        "0.9 * np.sqrt(variance)",
    ),
}
SWITCH = """
import ctypes, os
from llvmlite import binding, ir
from numba import extending, types

_chosen = ctypes.c_int64(int(os.environ["DME_FAULT"]))
binding.add_symbol("dme_fault", ctypes.addressof(_chosen))

@extending.intrinsic
def fault(typing_context):
    def load(context, builder, signature, arguments):
        known = builder.module.globals.get("dme_fault")
        return builder.load(known or ir.GlobalVariable(builder.module, ir.IntType(64), "dme_fault"))
    return types.int64(), load
"""


def write_faulty_copy(folder: Path, faults: Sequence[str]) -> None:
    """Copy the package and its tests. Fault number i + 1 is `faults[i]`, and number 0 is none."""
    for part in ("dme_core", "tests"):
        shutil.rmtree(folder / part, ignore_errors=True)
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    (folder / "switch.py").write_text(SWITCH)
    for number, name in enumerate(faults, 1):
        file, right, wrong = FAULTS[name]
        path = folder / "dme_core" / "models" / file
        source = path.read_text(encoding="utf-8")
        if source.count(right) != 1:
            raise LookupError(f"{file} no longer holds {right!r} exactly once")
        source = source.replace(right, f"(({wrong}) if fault() == {number} else ({right}))")
        path.write_text(f"{source}\nfrom switch import fault\n", encoding="utf-8")
        os.utime(path, (0, 0))  # numba's cache is valid for one modification time


def first_failure(folder: Path, number: int, *selection: str) -> str | None:
    """The first test whose assertion fails in the copy under fault `number`, if any does."""
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "-xq", "--tb=line", *selection],
        cwd=folder,
        env=os.environ | {"DME_FAULT": str(number), "NUMBA_CACHE_DIR": str(folder / "compiled")},
        capture_output=True,
        text=True,
    )
    if ran.returncode == 0:
        return None
    failed = re.search(r"^FAILED \S+::(.+?)(?: - .*)?$", ran.stdout, re.MULTILINE)
    if not failed or "AssertionError" not in ran.stdout:
        raise RuntimeError(ran.stdout + ran.stderr)
    return failed[1]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        faults = sys.argv[1:] or list(FAULTS)
        write_faulty_copy(Path(name), faults)
        for number, fault in enumerate(["(no fault)", *faults]):
            caught = first_failure(Path(name), number, "tests/models/trees/test_exactness.py")
            print(f"{fault:40}{caught or 'every test passes'}", flush=True)


if __name__ == "__main__":
    main()
