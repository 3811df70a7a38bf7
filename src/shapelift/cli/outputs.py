"""Where results go: the rules for OUT, and names that keep results off each other."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from shapelift import ShapeliftError
from shapelift.core.files import format_of
from shapelift.core.text import folded


@dataclass(frozen=True)
class Target:
    """The names of one input's results."""

    folder: Path
    stem: str
    suffix: str
    named: tuple[Path, ...] = ()
    """The file that the user named, if -o is one."""
    protected: tuple[Path, ...] = ()
    """Other inputs of the batch that a result could land on."""
    other_stems: frozenset[str] = frozenset()
    """Other inputs' stems that a part's name could run into, in folded case."""

    @property
    def format(self) -> str:
        return self.suffix.lower().removeprefix(".")

    def path(self, part: str | int | None = None, extension: str | None = None) -> Path:
        """STEM.EXT, or STEM-PART.EXT for one of several results. `extension` names a side file."""
        stem = self.stem
        if part is not None:
            stem += "-" + re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", str(part))[:80]
            while folded(stem) in self.other_stems:
                stem += "_"
        return self.folder / (stem + (f".{extension}" if extension else self.suffix))

    def preview(self, part: str | int | None = None) -> Path:
        return self.path(part, "preview.png")


@dataclass(frozen=True)
class Destination:
    """What the user said of the output. The first of `formats` is the default for a folder."""

    typed: str
    formats: Sequence[str]
    format: str | None = None

    @property
    def out(self) -> Path:
        return Path(self.typed)

    @property
    def is_file(self) -> bool:
        return bool(self.out.suffix) and not (self.typed.endswith(("/", os.sep)) or os.path.isdir(self.out))  # noqa: PTH112

    def target(self, stem: str) -> Target:
        """The target of a command with one result; `stem` names it in a folder."""
        names = {name.lower(): name for name in self.formats}
        wanted = self.format and self.format.lower().removeprefix(".")
        if wanted and wanted not in names:
            raise ShapeliftError(
                f"--format {self.format} is not a format for this. Use one of: {', '.join(names)}."
            )
        if not self.is_file:
            return Target(self.out, stem, f".{names[wanted] if wanted else self.formats[0]}")
        if format_of(self.out, names) != wanted and wanted:
            raise ShapeliftError(f"does not match --format {self.format}. Leave --format out.", self.out)
        return Target(self.out.parent, self.out.stem, self.out.suffix, (self.out,))

    def targets(self, inputs: Sequence[str]) -> list[Target]:
        """A target for each input. Inputs that share a stem get STEM, STEM_2, STEM_3, ..."""
        if self.is_file and len(inputs) > 1:
            raise ShapeliftError(
                f"is one file, but there are {len(inputs)} inputs. Give -o a folder.", self.out
            )
        stems = _distinct([Path(source).stem for source in inputs])
        # Names can only clash if they start alike, so each target carries just those few.
        kin_inputs: dict[str, list[Path]] = {}
        kin_stems: dict[str, set[str]] = {}
        for file in _inputs_in(self.out, inputs) if len(inputs) > 1 else ():
            for start in _starts(file.name):
                kin_inputs.setdefault(start, []).append(file)
        for stem in stems:
            for start in _starts(stem):
                kin_stems.setdefault(start, set()).add(folded(stem))
        return [
            replace(
                self.target(stem),
                protected=tuple(kin_inputs.get(folded(stem), ())),
                other_stems=frozenset(kin_stems.get(folded(stem), ())),
            )
            for stem in stems
        ]


def _inputs_in(folder: Path, inputs: Sequence[str]) -> list[Path]:
    """The files in `folder` that are among the inputs, under any name or through any link."""
    identities = {_identity(source) for source in inputs} - {None}
    with suppress(OSError):
        return [file for file in folder.iterdir() if _identity(file) in identities]
    return []


def _identity(file: str | Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = Path(file).stat()
        return status.st_dev, status.st_ino
    return None


def _starts(name: str) -> list[str]:
    """The stems whose results could be called `name`."""
    return [folded(name[: cut.start()]) for cut in re.finditer(r"[-._]", name)]


def _distinct(stems: list[str]) -> list[str]:
    taken = {folded(stem) for stem in stems}
    counts: dict[str, int] = {}
    distinct = []
    for stem in stems:
        key, name = folded(stem), stem
        while key in counts and folded(name) in taken:
            counts[key] += 1
            name = f"{stem}_{counts[key]}"
        counts.setdefault(key, 1)
        taken.add(folded(name))
        distinct.append(name)
    return distinct
