"""The run folder: what may be replaced in it, and the record by which a run resumes."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from shapelift.core import training as loop
from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import read_text, write_text
from shapelift.core.guard import check_unused
from shapelift.mesh.learning.model import MODEL_FILE
from shapelift.mesh.learning.preparation import Datasets
from shapelift.mesh.learning.settings import Settings

SETTINGS_FILE, REPORT_FILE, CURVES_FILE = "settings.json", "report.json", "curves.png"
CONFUSION_FILE, SCATTER_FILE = "confusion.png", "scatter.png"
FIRST_ROUND = "first-round"
_STATES = (loop.STATE_FILE, f"{FIRST_ROUND}/{loop.STATE_FILE}")
_FORMAT, _VERSION = "shapelift.mesh-run", 2


def settings_for(folder: Path, given: dict[str, Any], resume: bool, overwrite: bool) -> dict[str, Any]:
    """`given`, or the settings of the run that goes on. Refuses to lose a run or the user's files."""
    if folder.is_file():
        raise ShapeliftError("is a file. Name a folder for the run.", folder)
    record = _record(folder)
    if not (resume and record):
        if not overwrite and any((folder / name).exists() for name in (MODEL_FILE, *_STATES)):
            raise ShapeliftError(
                "holds a run already. Add `resume` or `overwrite`, or choose another.",
                folder,
                option="overwrite",
            )
        results = (REPORT_FILE, CURVES_FILE, CONFUSION_FILE, SCATTER_FILE)
        check_unused(
            [folder / name for name in (results if record else (SETTINGS_FILE, *results))], overwrite
        )
        return given
    with parsing(folder / SETTINGS_FILE, "a run's settings"):
        if record["version"] > _VERSION:
            raise ShapeliftError("is from a later release. Upgrade shapelift.")
        stored = record["settings"]
        before, now = asdict(Settings.of(**stored)), asdict(Settings.of(**stored | given))
    if changed := [f"{name} {before[name]}" for name in before if before[name] != now[name]]:
        raise ShapeliftError(
            f"was started with {', '.join(changed)}. Resume it so, or start another.", folder
        )
    return _from_version_1(folder, stored) if record["version"] == 1 else stored


def begin(folder: Path, given: dict[str, Any], datasets: Datasets, resume: bool) -> None:
    """Record what will be trained on, or check that it is what the run began with."""
    splits = {
        name: [p.example.name for p in getattr(datasets, name).prepared] for name in ("train", "validation")
    }
    record = _record(folder)
    if resume and record:
        if any(record.get(name) != names for name, names in splits.items()):
            raise ShapeliftError("was started on other meshes. Put them back, or start another run.", folder)
        return
    for stale in (*_STATES, CONFUSION_FILE, SCATTER_FILE) if record else _STATES:
        (folder / stale).unlink(missing_ok=True)
    record = {"format": _FORMAT, "version": _VERSION, "settings": given} | splits
    write_text(folder / SETTINGS_FILE, json.dumps(record, indent=1))


def _record(folder: Path) -> dict[str, Any] | None:
    """The folder's settings.json, if a run wrote it."""
    with suppress(ShapeliftError, ValueError):
        record = json.loads(read_text(folder / SETTINGS_FILE))
        return record if isinstance(record, dict) and record.get("format") == _FORMAT else None
    return None


def _from_version_1(folder: Path, stored: dict[str, Any]) -> dict[str, Any]:
    """Version 1 left its defaults unsaid. The weights show which network it trained, and how deep."""
    pinned: dict[str, Any] = {
        "channels": "none",
        "wrap": False,
        "keep_pieces": False,
        "batch_size": Settings.of(**stored).batch_size,
    }
    if (state := folder / loop.STATE_FILE).exists() and "preset" not in stored:
        from safetensors import safe_open

        with parsing(state, "a training state"), safe_open(state, "numpy") as file:
            names = file.keys()
        if "network/1.2.bias" in names:  # a segmenter ends there
            nested = sum(name.endswith("branch.3.0.weight") for name in names if name.startswith("network/"))
            pinned |= {"preset": "compact-segmenter", "depth": nested}
    return pinned | stored
