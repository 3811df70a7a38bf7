"""The notices that travel inside the weight file: the head's, since it is rendered, and the photos'."""

from corpora.face_photos import FACE
from training.faces import credits as head

_CREDITS = [
    "Generated faces from SFHQ-T2I, David Beniaguev (MIT licence), and from faker-js (CC0).",
]


def notices(command: str, *more: str) -> dict[str, object]:
    own = head.notices()
    return own | {
        "credits": [*own["credits"], *_CREDITS, *more],
        "sfhq_t2i_notice": (FACE / "casual" / "SFHQ-T2I-LICENSE.txt").read_text(encoding="utf-8"),
        "command": command,
    }
