"""Runs the benchmarks behind docs/benchmarks, each in a process of its own: python -m benchmarks [NAME]..."""

import subprocess
import sys

from corpora.layout import DATA

BENCHMARKS = [
    "remeshing",
    "subdivnet_layers",
    "subdivnet_tasks dabs dust compactness",
    "solver_speed",
    "solver_peer",
    "solver_real",
    "design_recovery",
    "vitruvion",
    "vitruvion_generation",
    "sketch_files",
    "tracing",
    "tracing_pages",
    "face_fitting",
    "face_expressions",
    "face_building",
    "face_landmarks",
    "face_tracking",
    "app",
    "interfaces",
    "batches",
    "subdivnet shrec cubes vases human scans",  # last, since it trains for about 20 minutes
]

if not DATA.is_dir():
    sys.exit(f"The benchmarks need the real data sets, which are not in {DATA}. Set SHAPELIFT_DATA.")
failed = []
for name, *arguments in map(str.split, BENCHMARKS):
    if name in sys.argv[1:] or not sys.argv[1:]:
        print(f"\n== {name} ==", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments]).returncode:
            failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
