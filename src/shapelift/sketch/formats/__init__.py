"""Sketch files. `loading` and `saving` choose among the other modules by extension."""
