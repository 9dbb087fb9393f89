"""Watches Triton's launches. Without a GPU, it turns each into a compilation for sm_90, or into interpretation."""

import contextlib
import re
import subprocess
from collections.abc import Iterator
from importlib.util import find_spec
from tempfile import NamedTemporaryFile
from types import SimpleNamespace
from typing import Any
from unittest import mock

from discover.kernels.spec import NO_GPU_TARGET

_LOW = {"float16": r"\bf16\b|xf16>", "bfloat16": r"bf16\b", "float8": r"f8E\dM\d", "tf32": r"inputPrecision = tf32\b"}


def installed() -> bool:
    return find_spec("triton") is not None


def warm_up() -> None:
    """Before its first launch, Triton hashes all of its own code and builds its driver. Neither starts CUDA."""
    with contextlib.suppress(Exception):  # a candidate that needs it will meet the same error
        import triton.experimental.gluon  # noqa: F401
        from triton.backends.nvidia.driver import CudaUtils
        from triton.runtime.cache import triton_key

        triton_key()
        CudaUtils()


@contextlib.contextmanager
def watching(compiled: dict[str, Any], skip: bool) -> Iterator[None]:
    """Collects the kernels that are launched. With `skip`, none is."""
    if not installed():
        yield
        return
    from triton.runtime.jit import JITFunction

    launch = JITFunction.run

    def run(function: Any, *arguments: Any, **options: Any) -> Any:
        kernel = None if skip else launch(function, *arguments, **options)
        compiled[getattr(kernel, "hash", function.__name__)] = kernel
        return kernel

    with mock.patch.object(JITFunction, "run", run):
        yield


def only_compile() -> None:
    from triton.backends.compiler import GPUTarget
    from triton.runtime import driver
    from triton.runtime.jit import JITFunction

    target, launch = GPUTarget("cuda", NO_GPU_TARGET, 32), JITFunction.run
    driver.set_active(
        SimpleNamespace(get_current_device=int, get_current_stream=int, get_current_target=lambda: target)
    )
    JITFunction.run = lambda function, *arguments, **options: launch(function, *arguments, **options | {"warmup": True})
    _take_first_config()


def interpret() -> None:
    """TRITON_INTERPRET would come too late: PyTorch has imported Triton's own functions already."""
    from triton.runtime.interpreter import InterpretedFunction
    from triton.runtime.jit import JITFunction

    JITFunction.run = lambda function, *given, **options: InterpretedFunction(function.fn).run(*given, **options)
    JITFunction.__call__ = lambda function, *given, **options: InterpretedFunction(function.fn)(*given, **options)
    _take_first_config()


def _take_first_config() -> None:
    from triton.runtime.autotuner import Autotuner

    Autotuner._bench = lambda *_, **__: [0.0]


def low_precisions(kernel: Any) -> set[str]:
    """Read from its intermediate code, where a cast inside the kernel shows."""
    code = re.sub(r"loc\(.*", "", kernel.asm["ttir"]) if kernel else ""
    return {name for name, pattern in _LOW.items() if re.search(pattern, code)}


def resources(kernel: Any) -> str:
    from triton import knobs

    with NamedTemporaryFile(suffix=".cubin") as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        command = [knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
        usage = dict(re.findall(r"(\w+):(\d+)", subprocess.run(command, capture_output=True, text=True).stdout))
    shared, warps = kernel.metadata.shared, kernel.metadata.num_warps
    registers, spilled = usage.get("REG", "?"), usage.get("STACK", "?")
    return f"{kernel.name}: {warps} warps, {registers} registers, {shared} B shared, {spilled} B spilled"
