"""The notices that travel inside the weight files."""

from corpora.faces import FACE

_CREDITS = [
    "Heads sampled from ICT-FaceKit, USC Institute for Creative Technologies (MIT licence).",
    "Heads sampled from MakeHuman's base mesh and targets, the MakeHuman community (CC0).",
    "Photos from FairFace, Karkkainen and Joo 2021, by Flickr's photographers (CC BY 4.0).",
    "Face Research Lab London Set and its human-placed points, Lisa DeBruine and Benedict Jones, "
    "doi:10.6084/m9.figshare.5047666 (CC BY 4.0). Only statistics over many sitters are kept.",
    "Official portraits from the US Congress member guide, via EFForg/congress-pics (public domain).",
    "Points model-labelled by Google's MediaPipe, and its canonical face mesh (Apache-2.0).",
]


def notices() -> dict[str, object]:
    return {
        "licence": "MIT, with the credits and the notice given here",
        "credits": _CREDITS,
        "ict_facekit_notice": (FACE / "ict_facekit" / "LICENSE").read_text(encoding="utf-8"),
        "command": "python -m training.faces",
    }
