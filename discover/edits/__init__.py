"""Evolve blocks, diffs, replies and literals: pure functions on strings."""
