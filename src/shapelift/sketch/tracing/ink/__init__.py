"""Labelling the pixels of a page."""
