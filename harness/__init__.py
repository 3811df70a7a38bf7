"""Outside programs that judge our files and drive the app, for tests and benchmarks."""
