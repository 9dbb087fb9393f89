"""Prompt templates and what fills them."""
