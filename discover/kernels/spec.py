"""What the driver and the sandbox agree on."""

from dataclasses import dataclass
from typing import Literal

from discover.errors import install_command

Backend = Literal["any", "triton", "cuda", "cpp"]
Precision = Literal["fp32", "tf32", "fp16", "bf16"]

ORDER = "order.json"  # beside the program: the stage to run, and what it needs
NO_GPU_TARGET = 90  # the compute capability that is compiled for, where there is no GPU
INSTALL = install_command("kernels")


@dataclass(frozen=True)
class Spec:
    problem: str  # its source
    device: Literal["cpu", "cuda"]
    backend: Backend = "any"  # unless it is "any", the result must come of a kernel of that kind
    precision: Precision = "fp32"
    trials: int = 5
    timing_seconds: float = 1.0
    compile: bool = True  # whether torch.compile is timed too


class Unfit(Exception):
    """The problem or the machine is at fault, and no candidate could pass. The message has the cure."""


class Rejected(Exception):
    """The candidate is wrong, or broke a rule."""


class Crashed(Exception):
    """The candidate raised, or its process died."""
