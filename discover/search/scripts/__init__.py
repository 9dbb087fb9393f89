"""Programs that a search has run in the sandbox."""
