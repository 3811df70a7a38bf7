"""SolveSpace's verdict on exported sketches."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from shapelift.sketch import Sketch

SOLVESPACE_CLI = shutil.which("solvespace-cli")


def parameters(path: Path) -> dict[str, float]:
    found = re.findall(r"Param.h.v.=(\w+)\n(?:Param.val=(.*)\n)?", path.read_text("latin-1"))
    return {handle: float(value or 0) for handle, value in found}


def regenerate(paths: Sequence[Path]) -> None:
    """Solve each file and save it in place."""
    if SOLVESPACE_CLI is None:
        raise SystemExit("solvespace-cli is not installed (Debian: solvespace).")
    for path in paths:
        subprocess.run([SOLVESPACE_CLI, "regenerate", path], capture_output=True, check=False)


def movements(sketches: Sequence[Sketch], nudge: float = 0.0) -> list[float]:
    """How far each exported sketch is from where we put it once regenerated, in mm; inf if parts are lost.

    SolveSpace leaves a sketch alone if it cannot solve it. To tell that from success, `nudge` first shifts
    the points by that share of the size: a fully constrained sketch must then come back.
    """
    results = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sketch.slvs")
        for sketch in sketches:
            sketch.save(path)
            ours, text = parameters(path), path.read_text("latin-1")
            shift = nudge * sketch.in_units("mm").size
            nudged = re.sub(
                r"(?<=Param.h.v.=)(?!000[123]|4)(\w+)\nParam.val=(.*)",
                lambda found, shift=shift: f"{found[1]}\nParam.val={float(found[2]) + shift:.20f}",
                text,
            )
            # A pinned point stays wherever the file has it.
            path.write_text(text if "Constraint.type=200\n" in text else nudged, "latin-1")
            regenerate([path])
            theirs, rewritten = parameters(path), path.read_text("latin-1")
            whole = "AddEntity" in rewritten and rewritten.count("AddConstraint") == text.count(
                "AddConstraint"
            )
            results.append(max(abs(theirs[key] - ours[key]) for key in ours) if whole else float("inf"))
    return results
