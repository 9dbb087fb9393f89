"""Every kernel benchmark's evaluator. docs/kernels.md gives its method."""

from discover.kernels.stages import evaluate

__all__ = ["evaluate"]
