"""Evolutionary program search: a language model edits, an evaluator scores, and the best survive."""

from typing import TYPE_CHECKING, Any

from discover.errors import UserError
from discover.evaluate.result import EvaluationResult, Invalid

if TYPE_CHECKING:
    from discover.api import discover_solution, optimize_anything, run_discovery
    from discover.report.comparing.comparison import compare

__all__ = [
    "EvaluationResult",
    "Invalid",
    "UserError",
    "compare",
    "discover_solution",
    "optimize_anything",
    "run_discovery",
]


def __getattr__(name: str) -> Any:
    """Evaluators import this package too, and must not pay for Hydra."""
    if name == "compare":
        from discover.report.comparing.comparison import compare

        return compare
    if name in __all__:
        from discover import api

        return getattr(api, name)
    raise AttributeError(f"module 'discover' has no attribute '{name}'")
