"""The constraint solver: constraints become equations, which are merged, split, solved and diagnosed."""
