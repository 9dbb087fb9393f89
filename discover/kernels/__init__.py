"""Kernel benchmarks. `catalog`, `setup` and `pipeline` run in the driver, and the rest in the sandbox, with PyTorch."""
