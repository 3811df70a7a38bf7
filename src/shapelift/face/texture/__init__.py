"""Illumination-corrected texture extraction (Blanz and Vetter 1999, section 4.2)."""
