"""Ways to make a child from a parent, with or without a model."""
