"""Where results go: the rules for OUT, and the guard that keeps results off inputs and off each other."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import format_of


@dataclass(frozen=True)
class Target:
    """The names of one input's results."""

    folder: Path
    stem: str
    suffix: str
    protected: frozenset[Path] = frozenset()
    """Inputs that a result could land on."""
    other_stems: frozenset[str] = frozenset()
    """Other inputs' stems that a part's name could run into, in folded case."""
    named: list[Path] = field(default_factory=list)
    """Every path handed out so far."""

    @property
    def format(self) -> str:
        return self.suffix.lower().removeprefix(".")

    def path(self, part: str | int | None = None, extension: str | None = None) -> Path:
        """STEM.EXT, or STEM-PART.EXT for one of several results. `extension` names a side file."""
        stem = self.stem
        if part is not None:
            stem += "-" + re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", str(part))[:80]
            while stem.casefold() in self.other_stems:
                stem += "_"
        path = self.folder / (stem + (f".{extension}" if extension else self.suffix))
        if path.exists() and any(path.samefile(source) for source in self.protected):
            raise ShapeliftError(
                "the result would replace this input. Choose another -o, or add --overwrite.", path
            )
        self.named.append(path)
        return path

    def preview(self, part: str | int | None = None) -> Path:
        return self.path(part, "preview.png")


@dataclass(frozen=True)
class Destination:
    """What the user said of the output. The first of `formats` is the default for a folder."""

    out: Path
    formats: Sequence[str]
    format: str | None = None
    overwrite: bool = False

    @property
    def is_file(self) -> bool:
        return bool(self.out.suffix) and not self.out.is_dir()

    def target(self, stem: str, inputs: Collection[str | Path] = ()) -> Target:
        """The target of a command with one result; `stem` names it in a folder."""
        return self._target(stem, [Path(source) for source in inputs], frozenset())

    def targets(self, inputs: Sequence[str]) -> list[Target]:
        """A target for each input. Inputs that share a stem get STEM, STEM_2, STEM_3, ..."""
        if self.is_file and len(inputs) > 1:
            raise ShapeliftError(
                f"is one file, but there are {len(inputs)} inputs. Give -o a folder.", self.out
            )
        sources = [Path(source) for source in inputs]
        stems = _distinct([source.stem for source in sources])
        # Names can only clash if they start alike, so each target carries just those few.
        kin_sources: dict[str, list[Path]] = {}
        kin_stems: dict[str, set[str]] = {}
        for source, stem in zip(sources, stems, strict=True):
            for start in _starts(source.name):
                kin_sources.setdefault(start, []).append(source)
            for start in _starts(stem):
                kin_stems.setdefault(start, set()).add(stem.casefold())
        return [
            self._target(
                stem,
                sources if self.is_file else kin_sources.get(stem.casefold(), []),
                frozenset(kin_stems.get(stem.casefold(), ())),
            )
            for stem in stems
        ]

    def _target(self, stem: str, sources: list[Path], other_stems: frozenset[str]) -> Target:
        protected = frozenset(() if self.overwrite else (s.absolute() for s in sources if s.exists()))
        names = {name.lower(): name for name in self.formats}
        wanted = self.format and self.format.lower().removeprefix(".")
        if wanted and wanted not in names:
            raise ShapeliftError(
                f"--format {self.format} is not a format for this. Use one of: {', '.join(names)}."
            )
        if not self.is_file:
            suffix = names[wanted] if wanted else self.formats[0]
            return Target(self.out, stem, f".{suffix}", protected, other_stems)
        if format_of(self.out, names) != wanted and wanted:
            raise ShapeliftError(f"does not match --format {self.format}. Leave --format out.", self.out)
        return Target(self.out.parent, self.out.stem, self.out.suffix, protected)


def _starts(name: str) -> list[str]:
    """The stems whose results could be called `name`."""
    return [name[: cut.start()].casefold() for cut in re.finditer(r"[-.]", name)]


def _distinct(stems: list[str]) -> list[str]:
    taken = {stem.casefold() for stem in stems}
    counts: dict[str, int] = {}
    distinct = []
    for stem in stems:
        key, name = stem.casefold(), stem
        while key in counts and name.casefold() in taken:
            counts[key] += 1
            name = f"{stem}_{counts[key]}"
        counts.setdefault(key, 1)
        taken.add(name.casefold())
        distinct.append(name)
    return distinct
