"""The real data that training, benchmarks and tests use. It lies outside the repository."""
