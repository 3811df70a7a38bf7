"""Simulated hand drawings, and photos of them."""
