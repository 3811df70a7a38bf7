"""Whole pages as people draw and print them, with a label for every pixel."""
