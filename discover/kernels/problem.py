"""A problem in KernelBench's format, or in that of the gpu_mode tasks, behind one interface."""

import random
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
import torch

from discover.evaluate.harness import load_module
from discover.kernels.spec import Rejected, Spec

Case = dict[str, Any]  # the arguments of an input generator
_DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}
_TOLERANCES = {"fp32": 1e-4, "tf32": 1e-2, "fp16": 1e-2, "bf16": 3e-2}


class Problem:
    def __init__(self, spec: Spec) -> None:
        self._spec, self._module = spec, load_module("problem", "problem.py", spec.problem)
        if spec.device == "cpu":
            vars(self._module).update(getattr(self._module, "ON_CPU", {}))  # smaller sizes
        self.is_model = hasattr(self._module, "Model")
        self.tests: list[Case] = getattr(self._module, "TESTS", [{}])
        self.timed: list[Case] = getattr(self._module, "TIMED", [{}])
        self.tolerance: float = getattr(self._module, "TOLERANCE", _TOLERANCES[spec.precision])
        self.free_precision: bool = getattr(self._module, "FREE_PRECISION", False)  # within the tolerance

    def inputs(self, case: Case, seed: int, device: str) -> list[Any]:
        """Made on the device, so every process that has the seed has the same."""
        _seed(seed)
        with torch.device(device):
            if not self.is_model:
                return [self._module.generate_input(**case)]
            return [self._placed(value, device) for value in self._module.get_inputs()]

    def _placed(self, value: Any, device: str) -> Any:
        if not isinstance(value, torch.Tensor | torch.nn.Module):
            return value
        cast = isinstance(value, torch.nn.Module) or value.is_floating_point()
        return value.to(device=device, dtype=_DTYPES.get(self._spec.precision) if cast else None)

    def reference(self, seed: int, device: str) -> Callable[..., Any]:
        function: Callable[..., Any] = self._module.Model if self.is_model else self._module.ref_kernel
        return self._placed(self._built(function, seed), device) if self.is_model else function

    def candidate(self, program: ModuleType, seed: int, device: str) -> Callable[..., Any]:
        """Built from the same seed as the reference, and then given its weights wherever the names agree."""
        name = "ModelNew" if self.is_model else "custom_kernel"
        if not callable(entry := getattr(program, name, None)):
            raise Rejected(f"The program must define {name}.")
        if not self.is_model:
            return entry  # type: ignore[no-any-return]
        model, weights = self._built(entry, seed), self._built(self._module.Model, seed).state_dict()
        if not isinstance(model, torch.nn.Module):
            raise Rejected("ModelNew must be a torch.nn.Module.")
        for key, own in model.state_dict().items():
            if key in weights and weights[key].shape == own.shape:
                own.copy_(weights[key])
        return self._placed(model, device)  # type: ignore[no-any-return]

    def _built(self, kind: Callable[..., Any], seed: int) -> Any:
        """In training mode, as in KernelBench, but without dropout, whose random numbers no kernel could match."""
        _seed(seed)
        model = kind(*self._module.get_init_inputs())
        for layer in model.modules() if isinstance(model, torch.nn.Module) else ():
            if isinstance(layer, torch.nn.modules.dropout._DropoutNd):
                layer.p = 0.0
            elif isinstance(layer, torch.nn.RNNBase | torch.nn.MultiheadAttention):
                layer.dropout = 0.0
        return model

    def footprint(self) -> int:
        """Bytes of the largest case's inputs, weights and outputs, found without making them."""
        sizes, case = 0, self.timed[-1]
        try:
            sizes += _bytes(inputs := self.inputs(case, 0, "meta"))
            with torch.device("meta"):
                reference = self.reference(0, "meta")
                sizes += _bytes(reference.state_dict() if isinstance(reference, torch.nn.Module) else ())
                return sizes + _bytes(reference(*inputs))
        except Exception:  # some problems need real values, and a true fault will show when they get them
            return sizes


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def _bytes(value: Any) -> int:
    return sum(tensor.nbytes for tensor in tensors_in(value))


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    _MANUAL_SEED(seed)


_MANUAL_SEED = torch.manual_seed
