"""`python -m training.landmarker`: train the embedded landmarker."""

import logging
from pathlib import Path

import typer

from corpora.layout import CACHE
from shapelift.face.landmarks.locating import WEIGHTS
from training.landmarker.recipe import Recipe


def main(
    output: Path = WEIGHTS,
    work: Path = CACHE / "training" / "landmarker",
    device: str = "auto",
    effort: float = 1.0,
) -> None:
    """Run it again to go on after a stop."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    Recipe(work, device, effort).write(output)


if __name__ == "__main__":
    typer.run(main)
