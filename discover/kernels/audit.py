"""An untimed call that sees what the candidate does: which precisions it uses, and which kernels of its own."""

import contextlib
import re
from collections.abc import Callable, Iterator
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from discover.kernels import builds, tritons
from discover.kernels.problem import tensors_in

_LOW_IN_SOURCE = {
    "float16": r"\b(?:__half2?|half2|_Float16|kHalf)\b",
    "bfloat16": r"bfloat16|kBFloat16",
    "tf32": r"\btf32\b",
}
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_PYTORCHS = ("aten", "prim", "prims", "profiler", "inductor", "mkldnn", "mkl", "onednn")


class Audit:
    def __init__(self, check_settings: Callable[[], None]) -> None:
        self._check_settings = check_settings
        self.precisions: set[str] = set()  # below float32
        self.kinds: set[str] = set()  # of the candidate's own kernels that ran
        self.triton_kernels: dict[str, Any] = {}
        self._library_kinds: set[str] = set()
        self._watching = self._ablating = False

    def adopt(self, recipe: builds.Recipe, extension: Any) -> Any:
        """An extension, whose functions report here when they are called."""
        code = _COMMENT.sub("", builds.sources(recipe, "cpp") + builds.sources(recipe, "cuda"))
        self.precisions |= {name for name, pattern in _LOW_IN_SOURCE.items() if re.search(pattern, code)}
        kind = "cuda" if "__global__" in code else "cpp"
        if not isinstance(extension, ModuleType):
            self._library_kinds.add(kind)  # it has registered operators
            return extension
        functions = {name: self._reporting(value, {kind}) for name, value in vars(extension).items() if callable(value)}
        return SimpleNamespace(**vars(extension) | functions)

    def _reporting(self, function: Callable[..., Any], kinds: set[str]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            if self._watching:
                self.kinds |= kinds
            if not self._ablating:
                return function(*arguments, **options)
            if not [*tensors_in((arguments, options))]:  # it takes addresses
                return None
            arguments, options = tree_map_only(torch.Tensor, torch.clone, (arguments, options))
            return tree_map_only(torch.Tensor, torch.zeros_like, function(*arguments, **options))

        return call

    def function(self, function: Any, arguments: Any, options: Any) -> Any:
        """An extension's operator may be broken up before it reaches `operator`."""
        name = getattr(function, "overloadpacket", function)
        is_own = self._library_kinds and getattr(name, "_qualified_op_name", "aten").partition("::")[0] not in _PYTORCHS
        return (self._reporting(function, self._library_kinds) if is_own else function)(*arguments, **options)

    def operator(self, function: Any, arguments: Any, options: Any) -> Any:
        self._check_settings()
        result = function(*arguments, **options)
        low = (t.dtype for t in tensors_in((arguments, result)) if t.is_floating_point() and t.element_size() < 4)
        self.precisions |= {re.sub(r"torch\.|_.*", "", str(dtype)) for dtype in low}
        return result

    @contextlib.contextmanager
    def watching(self, ablating: bool = False) -> Iterator[None]:
        """While it is ablating, the candidate's own kernels have no effect."""
        self._watching, self._ablating = True, ablating
        try:
            with tritons.watching(self.triton_kernels, ablating), _Operators(self), _Functions(self):
                yield
        finally:
            self._watching = self._ablating = False
        for kernel in self.triton_kernels.values():
            self.kinds.add("triton")
            self.precisions |= tritons.low_precisions(kernel)


class _Operators(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, audit: Audit) -> None:
        super().__init__()
        self._audit = audit

    def __torch_dispatch__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        return self._audit.operator(function, arguments, options or {})


class _Functions(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, audit: Audit) -> None:
        super().__init__()
        self._audit = audit

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        return self._audit.function(function, arguments, options or {})


def profile(call: Callable[[], object], on_gpu: bool) -> str:
    """The time of each kernel, or on the CPU of each operator."""
    activity = torch.profiler.ProfilerActivity
    with torch.profiler.profile(activities=[activity.CUDA if on_gpu else activity.CPU]) as profiler:
        call()
    times = [
        (e.self_device_time_total if on_gpu else e.self_cpu_time_total, e.count, e.key) for e in profiler.key_averages()
    ]
    unit = "us" if on_gpu else "us of CPU"
    return "\n".join(
        f"{us:.1f} {unit} in {count} x {name[:100]}" for us, count, name in sorted(times, reverse=True)[:8] if us
    )
