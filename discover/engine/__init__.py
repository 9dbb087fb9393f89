"""The one loop, its budget, and the Ray cluster that it runs on."""
