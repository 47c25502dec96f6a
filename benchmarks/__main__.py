"""Run every benchmark, or those named: `python -m benchmarks geometry planning`."""

import os
import subprocess
import sys

SUITES = ["geometry", "convex", "tables", "planning", "ranges", "commands", "scale"]
ONE_THREAD = dict.fromkeys(
    ["HULLBAYES_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"
)

# Each suite gets a fresh process, because thread limits are read at import.
for suite in sys.argv[1:] or SUITES:
    subprocess.run([sys.executable, "-m", f"benchmarks.{suite}"], env=os.environ | ONE_THREAD, check=True)
