import importlib
import sys
from typing import Annotated, Literal

from discover.bench.instance import Instance, between
from discover.errors import UserError, install_command

WAYS = {
    "cpu": "It runs on MLX's CPU build, so there is no Metal. NumPy is installed.",
    "metal": "It runs on an Apple GPU, so you may write kernels with mx.fast.metal_kernel.",
}


def prepare(
    device: Literal["auto", "cpu", "metal"],
    context: Annotated[int, between(8, 32_768)],
    prefill: Annotated[int, between(2, 2_048)],
    rounds: Annotated[int, between(1, 1_000)],
) -> Instance:
    try:
        mx = importlib.import_module("mlx.core")  # on Linux, mlx installs without a backend, and then does not import
    except ImportError:
        raise UserError(f"This benchmark needs MLX. Install it with: {install_command('mlx')}") from None
    has_metal = sys.platform == "darwin" and mx.metal.is_available()
    if device == "metal" and not has_metal:
        raise UserError("Metal needs a Mac with Apple silicon. Set bench.device=cpu.")
    chosen = device if device != "auto" else "metal" if has_metal else "cpu"
    params = {"device": chosen, "context": context, "prefill": prefill, "rounds": rounds}
    return Instance(workload=f"generated, on {chosen}", params=params, statement=WAYS[chosen])
