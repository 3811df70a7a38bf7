"""The notices that travel inside the weight file: the head's, since it is rendered, and the photos'."""

from corpora.face_photos import FACE
from training.faces import credits as head

_CREDITS = [
    "Generated faces from SFHQ-T2I, David Beniaguev (MIT licence), and from faker-js (CC0).",
    "Masks model-labelled with Google's MediaPipe hair and selfie segmentation (Apache-2.0).",
]


def notices() -> dict[str, object]:
    own = head.notices()
    return own | {
        "credits": [*own["credits"], *_CREDITS],
        "sfhq_t2i_notice": (FACE / "casual" / "SFHQ-T2I-LICENSE.txt").read_text(encoding="utf-8"),
        "command": "python -m training.landmarker hair_segmentation.tflite",
    }
