"""Sampling and completing sketches."""
