"""Scores a candidate in a process of its own. Needs no Ray, LiteLLM or Hydra."""
