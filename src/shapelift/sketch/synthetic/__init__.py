"""Synthetic data: parts, and the pens and paper that draw them."""
