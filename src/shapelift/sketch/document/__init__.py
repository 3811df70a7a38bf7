"""The sketch and what it holds: constraints, parameters, units and outlines."""
