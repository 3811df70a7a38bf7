"""FreeCAD's verdict on sketches and documents, from one `freecadcmd` process.

The environment variable FREECADCMD chooses another installation, and FREECADCMD_NEWEST a second one.
"""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from shapelift.sketch import Sketch

FREECADCMD = shutil.which(os.environ.get("FREECADCMD", "freecadcmd"))
INSTALLATIONS = [each for each in (FREECADCMD, shutil.which(os.environ.get("FREECADCMD_NEWEST", ""))) if each]

_SCRIPT = Path(__file__).with_name("freecad_script.py")


@dataclass(frozen=True)
class Verdict:
    """On all sketches of one document together, or on a STEP file."""

    opened: bool = False
    solved: bool = False
    """It found no conflict or redundancy, and converged."""
    fully_constrained: bool = False
    dof: int | None = None
    """Before version 1.0, FreeCAD tells only whether this is 0."""
    redundant: bool = False
    partly_redundant: bool = False
    """Always false before version 1.0."""
    conflicting: bool = False
    moved: float = 0.0
    """The most that solving moved any point, in mm."""
    volume: float = 0.0
    """Of its solid, if it has one."""
    names: Sequence[str] = ()
    """Of its named constraints."""
    objects: int = 0
    failed: Sequence[str] = ()
    """The objects that could not be recomputed."""
    extent: Sequence[float] = ()
    """Of its solid, along x, y and z."""
    surfaces: Sequence[str] = ()
    """The kinds that the faces of a STEP file have."""


def judge(sketches: Sequence[Sketch]) -> list[Verdict]:
    """Export each sketch and judge the file. The export leaves out what our solver finds redundant."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.FCStd") for number in range(len(sketches))]
        for sketch, path in zip(sketches, paths, strict=True):
            sketch.save(path)
        return judge_files(paths)


def judge_files(
    paths: Sequence[Path], cells: Mapping[str, str] | None = None, program: str | None = FREECADCMD
) -> list[Verdict]:
    """`cells` are typed into the spreadsheets first, by alias."""
    if program is None:
        raise SystemExit("freecadcmd is not installed (Debian: freecad-python3).")
    verdicts: list[Verdict] = []
    with tempfile.TemporaryDirectory() as folder:
        jobs, results = Path(folder, "jobs.json"), Path(folder, "results.jsonl")
        # FreeCAD's own Python must not find this one's packages.
        environment = {"PATH": "/usr/bin:/bin", "HOME": folder, "JOBS": str(jobs), "RESULTS": str(results)}
        environment["CELLS"] = json.dumps(cells or {})
        while len(verdicts) < len(paths):
            jobs.write_text(json.dumps([str(path) for path in paths[len(verdicts) :]]))
            results.write_text("")
            subprocess.run([program, _SCRIPT], env=environment, capture_output=True, check=False)
            verdicts += [Verdict(**json.loads(line)) for line in results.read_text().splitlines()]
            if len(verdicts) < len(paths):
                verdicts.append(Verdict())  # it crashed on this one
    return verdicts
