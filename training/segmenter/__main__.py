"""`python -m training.segmenter HAIR_MODEL`: train the embedded segmenter."""

import logging
from pathlib import Path

import typer

from corpora.layout import CACHE
from shapelift.face.landmarks.masks import WEIGHTS
from training.segmenter.recipe import Recipe


def main(
    hair_model: Path,
    output: Path = WEIGHTS,
    work: Path = CACHE / "training" / "landmarker",
    device: str = "auto",
    effort: float = 1.0,
) -> None:
    """HAIR_MODEL is MediaPipe's hair_segmentation.tflite. Run it again to go on after a stop.

    The work folder is the landmarker's, whose labelled photos it shares.
    """
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    Recipe(work, hair_model, device, effort).write(output)


if __name__ == "__main__":
    typer.run(main)
