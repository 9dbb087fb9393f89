"""From a kernel benchmark's settings to its problem, its seed and what the model is told."""

import os
import re
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Gt

from discover.errors import UserError
from discover.kernels import catalog
from discover.kernels.spec import INSTALL, Backend, Precision, Spec
from discover.prompts.library import fence
from discover.task import read_text

ON_CPU = "No GPU: every figure is a time on the CPU, and says nothing of a GPU. Triton and CUDA are left unmeasured."
_MODEL = "Define ModelNew, a torch.nn.Module with the arguments and results of this Model. Keep its weights."
_FUNCTION = "Define custom_kernel(data), with the results of this ref_kernel."
_WAYS = {
    "any": "Use Triton, CUDA through torch.utils.cpp_extension.load_inline, or plain PyTorch.",
    "any on cpu": "It runs on the CPU. Use plain PyTorch, or C++ through torch.utils.cpp_extension.load_inline.",
    "triton": "The result must come from a Triton kernel of your own.",
    "cuda": "The result must come from a CUDA kernel of your own, built with torch.utils.cpp_extension.load_inline.",
    "cpp": "The result must come from C++ of your own, built with torch.utils.cpp_extension.load_inline.",
}
_RULES = (
    "Every call gets new inputs and cold caches, and is checked. Leave the inputs and PyTorch's settings as they are, "
    "and finish all work before returning. Call load_inline at import."
)


@dataclass(frozen=True)
class Setup:
    name: str
    statement: str
    seed: str
    seed_may_fail: bool  # it is the reference, where a kernel is required
    params: dict[str, Any]
    remark: str


@dataclass(frozen=True)
class KernelBench:
    family: Literal["kernelbench", "gpu_mode"]
    problem: int | str | None
    device: Literal["auto", "cpu", "cuda"]
    backend: Backend
    trials: Annotated[int, Gt(0)]
    timing_seconds: Annotated[float, Gt(0)]
    compile: bool
    precision: Precision = "fp32"
    level: int | None = None
    source: Path | None = None

    def setup(self, on_cluster: bool) -> Setup:
        if not on_cluster and not find_spec("torch"):
            raise UserError(f"A kernel benchmark needs PyTorch. Install it with: {INSTALL}")
        device = self.device if self.device != "auto" else "cuda" if on_cluster or _has_gpu() else "cpu"
        entry = self._entry()
        spec = Spec(entry.source, device, self.backend, self.precision, self.trials, self.timing_seconds, self.compile)
        kind = self.backend if self.backend != "any" else "triton" if device == "cuda" else "cpu"
        written = entry.folder / f"seed_{kind}.py" if entry.folder and self.precision in ("fp32", "tf32") else None
        seed = read_text(written, "seed") if written and written.exists() else None
        may_fail = seed is None and self.backend != "any"
        name = "-".join(filter(None, (entry.name, "cpu" * (device == "cpu"))))
        remark = ON_CPU if device == "cpu" else ""
        return Setup(name, self._statement(spec), seed or as_candidate(entry.source), may_fail, asdict(spec), remark)

    def _entry(self) -> catalog.Entry:
        if self.level is not None:
            return catalog.published(self.level, self.problem, self.source)
        if self.source:
            raise UserError("bench.source names a checkout of KernelBench. Set bench.level and bench.problem too.")
        if str(self.problem).endswith(".py"):
            return catalog.in_file(Path(str(self.problem)).expanduser())
        return catalog.own(str(self.problem or catalog.DEFAULT_PROBLEM), self.family)

    def _statement(self, spec: Spec) -> str:
        is_model, on_cpu = self.family == "kernelbench", spec.device == "cpu"
        way = _WAYS.get(f"{self.backend} on {spec.device}") or _WAYS[self.backend]
        sizes = " The sizes in ON_CPU apply." * (on_cpu and "ON_CPU" in spec.problem)
        precision = f" It computes in {self.precision}, and so must you." * is_model
        return f"{_MODEL if is_model else _FUNCTION}{precision}\n{fence(spec.problem, 'python')}\n{way}{sizes} {_RULES}"


def as_candidate(problem: str) -> str:
    """The reference itself."""
    return re.sub(r"\bref_kernel\b", "custom_kernel", re.sub(r"(?<![.\w])Model\b", "ModelNew", problem))


def _has_gpu() -> bool:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and (any(Path("/dev").glob("nvidia[0-9]*")) or Path("/dev/dxg").exists())
