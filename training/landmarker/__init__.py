"""The recipe of the embedded landmarker."""
