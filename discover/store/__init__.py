"""The journal, and the run folder around it."""
