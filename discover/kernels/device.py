"""The CPU or the GPU, as a timer needs it."""

import ctypes
import functools
import os
import platform

import torch

from discover.kernels.spec import NO_GPU_TARGET, Precision, Unfit

_FLUSH_BYTES = {"cpu": 64 << 20, "cuda": 256 << 20}  # more than the last cache holds
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


class Device:
    """Made after the last fork, since it starts CUDA. It holds its own ways to wait, so that none can be patched."""

    def __init__(self, kind: str) -> None:
        if kind == "cuda" and not torch.cuda.is_available():
            raise Unfit(
                f"PyTorch {torch.__version__} finds no GPU. Install a CUDA build of it, or set bench.device=cpu."
            )
        self.kind, self.is_gpu = kind, kind == "cuda"
        if self.is_gpu:
            torch.cuda.init()
        else:
            _keep_freed_memory()
        self.wait_for_stream = torch.cuda.current_stream().synchronize if self.is_gpu else int
        self.wait_for_all = torch._C._cuda_synchronize if self.is_gpu else int

    @property
    def name(self) -> str:
        return str(torch.cuda.get_device_name()) if self.is_gpu else f"CPU ({_processor()})"

    @property
    def capability(self) -> int:
        major, minor = torch.cuda.get_device_capability() if self.is_gpu else divmod(NO_GPU_TARGET, 10)
        return int(10 * major + minor)

    def memory(self, cpu_limit: int) -> int:
        return int(torch.cuda.mem_get_info()[1]) if self.is_gpu else cpu_limit

    @functools.cached_property
    def _ballast(self) -> torch.Tensor:
        return torch.zeros(_FLUSH_BYTES[self.kind] // 8, dtype=torch.int64, device=self.kind)

    def flush(self) -> None:
        """Empty the caches of the inputs. It reads too, since a plain fill may go round them."""
        self._ballast.add_(1)
        self.wait_for_all()


def set_precision(precision: Precision) -> None:
    """By default PyTorch lets convolutions use TF32, and not matrix products."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision == "tf32"
    torch.set_grad_enabled(False)


def settings() -> tuple[object, ...]:
    """All that would buy speed for precision, or for more than this evaluation's cores."""
    backends = torch.backends
    owners = (
        backends,
        backends.cuda.matmul,
        backends.cudnn.conv,
        backends.cudnn.rnn,
        backends.mkldnn.matmul,
        backends.mkldnn.conv,
    )
    return *(owner.fp32_precision for owner in owners), torch.get_num_threads(), torch.get_default_dtype()


def _keep_freed_memory() -> None:
    """As the GPU's allocator does. Otherwise a call's time is mostly page faults, as many as malloc sees fit."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def _processor() -> str:
    if not os.access("/proc/cpuinfo", os.R_OK):
        return platform.machine()
    with open("/proc/cpuinfo") as file:  # noqa: PTH123
        return next((line.partition(":")[2].strip() for line in file if "model name" in line), platform.machine())
