"""Shows runs in a browser, from their journals alone."""
