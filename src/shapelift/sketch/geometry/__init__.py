"""Plane geometry: points, curves, fits and crossings."""
