"""Inline C++ and CUDA extensions: found in one stage, built in another, and loaded ready-made where they are timed."""

import base64
import contextlib
import importlib.util
import inspect
import os
import re
import shutil
import subprocess
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils import cpp_extension

from discover.kernels.spec import Crashed, Unfit
from discover.text import digest, excerpt

Recipe = dict[str, Any]  # load_inline's arguments

_LOAD_INLINE = cpp_extension.load_inline
_OF_NO_EFFECT = ("verbose", "build_directory", "keep_intermediates", "use_pch")
_KERNEL = re.compile(r"entry function '(\w+)'.*?(\d+) bytes spill stores.*?Used (\d+) registers([^\n]*)", re.DOTALL)


def intercept(load: Callable[[Recipe], Any]) -> None:
    def load_inline(*arguments: Any, **options: Any) -> Any:
        given = inspect.signature(_LOAD_INLINE).bind(*arguments, **options).arguments
        return load({name: value for name, value in given.items() if name not in _OF_NO_EFFECT})

    cpp_extension.load_inline = load_inline


def sources(recipe: Recipe, language: str) -> str:
    given = recipe.get(f"{language}_sources") or []
    return given if isinstance(given, str) else "\n".join(given)


def load(recipe: Recipe, folder: Path) -> Any:
    """One that the earlier stages did not see, as when forward() makes it, is built now."""
    if not (packed := folder / f"{digest(recipe)}.so.b64").exists():
        return _LOAD_INLINE(**recipe)
    (library := packed.with_suffix("")).write_bytes(base64.b64decode(packed.read_text()))
    if not recipe.get("is_python_module", True):
        torch.ops.load_library(library)
        return str(library)
    spec = importlib.util.spec_from_file_location(recipe["name"], library)
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def nvcc() -> str | None:
    return shutil.which("nvcc", path=f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin") or shutil.which("nvcc")


def check_tools(backend: str) -> None:
    if backend == "cuda" and not nvcc():
        raise Unfit("bench.backend=cuda needs nvcc. Install the CUDA toolkit, and set CUDA_HOME or PATH to it.")
    if backend in ("cuda", "cpp") and not shutil.which(os.environ.get("CXX", "c++")):
        raise Unfit(f"bench.backend={backend} needs a C++ compiler. Install g++.")


def build(recipe: Recipe, capability: int, link: bool) -> tuple[str | None, str]:
    """The library in base64, and its kernels' resources. Unless it links, CUDA code is only compiled.

    The folder is this evaluation's own, so a build that is killed leaves no lock for another to wait on.
    """
    (folder := Path("build").absolute()).mkdir()
    is_cuda = bool(sources(recipe, "cuda"))
    if is_cuda and not nvcc():
        raise Crashed("There is no nvcc here, so CUDA code cannot be built. Write it another way.")
    if is_cuda and not link:
        return None, _usage(_compile_only(recipe, capability, folder))
    os.environ["TORCH_CUDA_ARCH_LIST"] = f"{capability / 10}+PTX"
    flags = {"extra_cuda_cflags": [*(recipe.get("extra_cuda_cflags") or ()), "-Xptxas=-v"]} if is_cuda else {}
    with (log := folder / "log").open("w") as file:
        os.dup2(file.fileno(), 1)  # where Ninja writes
        os.dup2(file.fileno(), 2)
    try:
        _LOAD_INLINE(**recipe | flags, build_directory=str(folder), verbose=True)
    except (RuntimeError, ImportError, OSError) as error:
        raise Crashed(_errors(log.read_text(errors="replace"), folder) or str(error)) from None
    [library] = folder.glob("*.so")
    return base64.b64encode(library.read_bytes()).decode(), _usage(log.read_text(errors="replace"))


def _compile_only(recipe: Recipe, capability: int, folder: Path) -> str:
    """A build of PyTorch without CUDA has its headers, but nothing to link against."""
    implicit = "" if recipe.get("no_implicit_headers") else "#include <torch/types.h>\n#include <cuda_runtime.h>\n"
    (source := folder / "cuda.cu").write_text(implicit + sources(recipe, "cuda"))
    includes = [f"-I{path}" for path in (*cpp_extension.include_paths(), sysconfig.get_path("include"))]
    command = [str(nvcc()), "-std=c++20", f"-arch=sm_{capability}", "--expt-relaxed-constexpr", "-Xptxas=-v", *includes]
    command += ["-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE", *(recipe.get("extra_cuda_cflags") or ())]
    done = subprocess.run([*command, "-c", source], cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise Crashed(_errors(done.stdout + done.stderr, folder) or excerpt(done.stderr, 2000))
    return done.stdout + done.stderr


def _errors(log: str, folder: Path) -> str:
    """The first few, each with the lines that show its place."""
    found = re.findall(r"(?m)^[^\n]{0,300}\b(?:error|undefined reference|cannot find)\b[^\n]*(?:\n [^\n]*){0,3}", log)
    return excerpt("\n".join(["The extension does not build:", *found[:5]]).replace(f"{folder}/", ""), 3000) * bool(
        found
    )


def _usage(log: str) -> str:
    lines = []
    for name, spilled, registers, rest in _KERNEL.findall(log):
        with contextlib.suppress(OSError):
            name = subprocess.run(["c++filt", "-p", name], capture_output=True, text=True).stdout.strip() or name
        shared = re.search(r"(\d+) bytes smem", rest)
        lines.append(f"{name}: {registers} registers, {shared[1] if shared else 0} B shared, {spilled} B spilled")
    return "\n".join(lines)
