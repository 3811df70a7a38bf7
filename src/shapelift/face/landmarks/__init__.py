"""The embedded landmarker: it finds faces, and dense points with their uncertainties."""

from shapelift.face.landmarks.detection import find_faces

__all__ = ["find_faces"]
