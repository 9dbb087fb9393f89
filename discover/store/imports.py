"""The user's own modules that an evaluator imports, found from their text: none of them is run."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from discover.errors import UserError
from discover.task import Evaluator, read_text
from discover.text import digest

_IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import\b[ \t]*(\([^)]*|[^\n;]*)", re.MULTILINE)
_FIRST_NAME = re.compile(r"(?:^|[,(])\s*([\w.]+)")


def local_imports(evaluator: Evaluator) -> dict[str, str]:
    """A digest of each, by its name. A container's own digest covers its files."""
    if evaluator.container:
        return {}
    path = Path(evaluator.path)
    roots, found, tried = _roots(path.parent, evaluator.source), {}, {path.stem}
    waiting = [*_named(evaluator.source, [])]
    while waiting:
        if (name := waiting.pop()) in tried or name.partition(".")[0] == "discover":
            continue
        tried.add(name)
        if (file := _file(name, roots)) and (text := _text(file)) is not None:
            found[name], parts = digest(text), name.split(".")
            waiting += _named(text, parts if file.name == "__init__.py" else parts[:-1])
    return dict(sorted(found.items()))


def _roots(folder: Path, source: str) -> list[Path]:
    """Less installed libraries. What an evaluator adds to sys.path is mostly the folder above, or spelt out."""
    stdlib = Path(os.__file__).parent
    given = [
        path for path in map(Path, sys.path) if not (path.name.endswith("-packages") or path.is_relative_to(stdlib))
    ]
    spelt = re.findall(r"""["']([\w./-]+)["']""", "\n".join(re.findall(r"sys\.path\b.*", source)))
    near = [folder, folder.parent] if "sys.path" in source else [folder]
    return [*near, *(base / name for base in near for name in spelt), *given]


def _named(source: str, package: list[str]) -> Iterator[str]:
    """With the packages above each. Some are no modules."""
    for dots, module, names in _IMPORT.findall(re.sub(r"#.*|\\\n", "", source)):
        base = [*(package[: len(package) + 1 - len(dots)] if dots else ()), *module.split(".")]
        for name in ("", *_FIRST_NAME.findall(names)):
            parts = [part for part in (*base, *name.split(".")) if part]
            yield from (".".join(parts[: end + 1]) for end in range(len(parts)))


def _file(name: str, roots: Sequence[Path]) -> Path | None:
    stem = name.replace(".", "/")
    places = (root / f"{stem}{end}" for root in roots for end in ("/__init__.py", ".py"))
    return next(filter(os.path.isfile, places), None)


def _text(file: Path) -> str | None:
    try:
        return read_text(file, "module")
    except UserError:  # the evaluator may never import it
        return None
