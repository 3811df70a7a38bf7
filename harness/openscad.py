"""The solids that OpenSCAD makes of our programs."""

import shutil
import subprocess
from pathlib import Path

import trimesh

OPENSCAD = shutil.which("openscad")


def rendered(program: Path, **values: float) -> trimesh.Trimesh:
    """With these values in place of those at the program's top."""
    if OPENSCAD is None:
        raise SystemExit("openscad is not installed (Debian: openscad).")
    solid, settings = (
        program.with_suffix(".rendered.stl"),
        [f"-D{name}={value}" for name, value in values.items()],
    )
    subprocess.run(
        [OPENSCAD, "--hardwarnings", *settings, "-o", solid, program], capture_output=True, check=True
    )
    return trimesh.load_mesh(solid)
