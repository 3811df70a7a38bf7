"""The embedded landmarker: it finds faces, dense points with their uncertainties, and masks."""

from shapelift.face.landmarks.detection import find_faces
from shapelift.face.landmarks.masks import Mask, Masks, find_masks

__all__ = ["Mask", "Masks", "find_faces", "find_masks"]
