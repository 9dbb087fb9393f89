"""Builds a system from a description and tests, or from a Rocq specification. See docs/synthesize.md."""
