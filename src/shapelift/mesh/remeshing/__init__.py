"""Remeshing to subdivision connectivity: decimate, map the subdivided base back, fit, check."""
