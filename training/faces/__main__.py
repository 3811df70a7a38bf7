"""`python -m training.faces`: train the embedded head model."""

import logging
from pathlib import Path

import typer

from corpora.layout import CACHE
from shapelift.face.model.files import EMBEDDED
from training.faces.recipe import Recipe


def main(output: Path = EMBEDDED, work: Path = CACHE / "training" / "faces", effort: float = 1.0) -> None:
    """Write the head model to OUTPUT. Run it again to go on after a stop."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    recipe = Recipe(work, effort)
    model = recipe.head()
    model.save(output)
    recipe.compare(model)


if __name__ == "__main__":
    typer.run(main)
