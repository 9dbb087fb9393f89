"""The command line, and Hydra's composition of a run."""
