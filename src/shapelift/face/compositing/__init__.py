"""Putting a changed face back into its photo (Blanz and Vetter 1999, figure 8)."""
