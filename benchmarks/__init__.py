"""Long studies and timings. Run each from the project's root: `python -m benchmarks.NAME`."""
