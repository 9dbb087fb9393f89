"""Reads an error's text for what the sandbox denied, and names the setting that grants it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from discover.evaluate.access import Right
from discover.evaluate.confine import Order
from discover.evaluate.scratch import HOME

_REFUSED = re.compile(r"(?i)no such file|not found|not exist|denied|not permitted|read-only|can.?not|could not|unable")
_PATH = re.compile(r"""(?<=['"`‘])/[^'"`’\n]+|(?<![\w/:.~'"`‘-])/[^\s'"`:,;()]+""")  # noqa: RUF001
OFFLINE = re.compile(
    r"(?i)network is unreachable|name resolution|name or service not known|could not resolve host|connection refused"
    r"|ENETUNREACH|EAI_AGAIN|ConnectError|APIConnectionError|connection error"
)
TOO_LARGE = re.compile(r"(?i)file too large|file size limit exceeded")
_TOO_MANY = re.compile(r"(?i)can't start new thread|BlockingIOError: \[Errno 11\]|fork: (retry: )?resource temporarily")
_MISSING_KEY = re.compile(r"(?m)(?:KeyError[:(] ?|^)'([A-Z][A-Z\d_]{2,})'(?:\)?$| on line)")
_VARIABLE = re.compile(r"\b[A-Z][A-Z\d]*_[A-Z\d_]+\b")
_NO_MODULE = re.compile(r"No module named '(\w+)'")
_COPYING = re.compile(r"shutil\.error: |\bcp: cannot ")
_MAX_LINES, _MAX_PATHS = 4, 50


def advice(errors: str, output: str, order: Order, env: dict[str, str]) -> list[str]:
    """This runs outside the sandbox, where a path that is out of sight can be told from one that does not exist."""
    text = f"{errors}\n{output}".replace(str(order.scratch / HOME), str(Path.home()))
    lines = [*_about_paths(text, order), *_about_variables(errors, env), *_about_modules(errors, order)]
    if OFFLINE.search(text) and not order.evaluator.sandbox.network:
        lines.append("The sandbox has no network. Grant it with sandbox.network=true.")
    if TOO_LARGE.search(text):
        lines.append(f"A file may take {order.limits.file_mb} MB, the limit that sandbox.file_mb sets.")
    if _TOO_MANY.search(text):
        lines.append("It may have run out of processes and threads, whose number follows from sandbox.processes.")
    return list(dict.fromkeys(lines))[:_MAX_LINES]


def _about_paths(text: str, order: Order) -> Iterator[str]:
    refusals = [line for line in text.splitlines() if _REFUSED.search(line) and not line.startswith("  ")]
    mentions = [(name, line) for line in refusals for name in _PATH.findall(line)]
    for name, line in mentions[:_MAX_PATHS]:
        path = Path(os.path.realpath(name.rstrip(".")[:1000]))
        if not path.is_relative_to(order.scratch) and (sentence := _about_path(path, line.lower(), order)):
            yield sentence


def _about_path(path: Path, line: str, order: Order) -> str:
    access, exists = order.access, os.path.lexists(path)
    right, rule = access.right(path), access.rule(path)
    folder = path if os.path.isdir(path) else path.parent  # noqa: PTH112
    grant = path if exists and folder in (Path("/"), Path.home(), Path("/tmp"), Path("/dev")) else folder
    if right is Right.WRITE or path.is_relative_to("/proc"):
        return ""
    if any(path.is_relative_to(os.path.realpath(hidden)) for hidden in order.evaluator.sandbox.hide) and not right:
        return f"The sandbox hides {path}, as it does the run's own files and all that sandbox.hide names."
    if "read-only" in line or ((right or not exists) and re.search("denied|not permitted", line)):
        return f"The sandbox does not allow writing {path}. Grant it with sandbox.write=[{grant}]."
    if right:
        return ""
    if exists and rule in access.secrets and _COPYING.search(line):
        return "The sandbox hides names such as .git and .env, which may hold a key. Leave them out of the copy."
    if exists and rule in access.secrets:
        return f"The sandbox hides {path}, which may hold a key. Grant it with sandbox.read=[{path}]."
    if exists:
        return f"The sandbox does not show {path}. Grant it with sandbox.read=[{grant}], or sandbox.write to change it."
    if os.path.lexists(folder) and folder not in (Path("/"), Path("/tmp")):
        return f"The sandbox does not show {folder}. To write there, grant it with sandbox.write=[{folder}]."
    return ""


def _about_modules(errors: str, order: Order) -> Iterator[str]:
    """A project's own launcher has its root on the import path, and the `discover` command does not."""
    folder = Path(order.evaluator.path).parent
    for name in _NO_MODULE.findall(errors):
        for root in (Path(order.evaluator.workdir or folder), folder.parent):
            if root != folder and any(map(os.path.exists, (root / name, root / f"{name}.py"))):
                yield f"{name} lies in {root}. Set PYTHONPATH={root}, which also lets candidates read that folder."
                break


def _about_variables(errors: str, env: dict[str, str]) -> Iterator[str]:
    withheld = [name for name in _VARIABLE.findall(errors) if name in os.environ]
    for name in (*_MISSING_KEY.findall(errors), *withheld):
        if name == "OPENAI_API_KEY" and name not in env:
            yield "To let the evaluator call the run's models with no sight of a key, set evaluator.model_calls=true."
        elif name not in env:
            yield f"If {name} is an environment variable, grant it with evaluator.env=[{name}]."
