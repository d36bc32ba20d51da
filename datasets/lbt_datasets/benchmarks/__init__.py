"""The benchmarks that have layouts and scoring rules of their own."""
