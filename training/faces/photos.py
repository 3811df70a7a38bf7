"""The photos are listed by `corpora.faces`."""

from corpora.faces import FACE, Shot, photo_set

__all__ = ["FACE", "Shot", "photo_set"]
