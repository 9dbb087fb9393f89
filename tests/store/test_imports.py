import pytest

from discover.store.imports import local_imports
from discover.task import Evaluator

FILES = {
    "task/a.py": "import b",
    "task/b.py": "import a, evaluator",
    "task/c.py": "def broken(:",
    "task/pack/__init__.py": "from . import inner",
    "task/pack/inner.py": "from .deep.leaf import name",
    "task/pack/deep/leaf.py": "from ..other import *",
    "task/pack/other.py": "",
    "task/pack/unused.py": "",
    "task/src/tool.py": "",
    "above.py": "",
    "checkout/library.py": "",
}


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("import os, numpy, discover.task, above  # import a", ""),
        ("import json as j, a as first", "a b"),
        ("def evaluate(path):\n    try: from c import broken", "c"),
        ("import pack", "pack pack.deep.leaf pack.inner pack.other"),
        ("from src import (  # (these)\n    absent,\n    tool,\n)", "src.tool"),
        ("sys.path.insert(0, str(HERE.parent)); import above", "above"),
        ("sys.path.append(HERE / 'src')\nimport os, \\\n    tool", "tool"),
        ("import library", "library"),
    ],
)
def test_the_users_modules_are_found_and_libraries_are_not(tmp_path, monkeypatch, source, found):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "checkout")
    assert list(local_imports(Evaluator(str(tmp_path / "task/evaluator.py"), source, 1))) == found.split()
