"""Building morphable models from scans (Blanz and Vetter 1999, sections 3 and 5)."""
