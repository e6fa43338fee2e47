"""Functions and networks in JAX, for the tests and the fuzzers' seeds."""
