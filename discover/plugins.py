"""The algorithm, operators and prompt builder that a config names, ours or the user's."""

import contextlib
import functools
import inspect
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from discover.errors import UserError, page
from discover.search.base import Search
from discover.settings.checks import checked

_GUIDE = page("docs/extending.md")


class Plugins:
    def __init__(self, home: str = "") -> None:
        """Modules are looked for in `home` and in the working folder too, as `python -m` would."""
        self._folders = [home or str(Path.cwd()), str(Path.cwd())]
        self.own_modules: list[str] = []

    def search(self, values: Mapping[str, Any], key: str = "search") -> Search:
        kind, options = self._resolved(values, key)
        if not (is_dataclass(kind) and isinstance(kind, type) and issubclass(kind, Search)):
            raise UserError(f"{key}._target_ is not a dataclass that derives from Search. See {_GUIDE}.")
        inner = {name: value for name, value in options.items() if isinstance(value, dict) and "_target_" in value}
        options |= {name: self.search(value, f"{key}.{name}") for name, value in inner.items()}
        search: Search = checked(kind, options, f"{key}.")
        return search

    def maker(self, values: Mapping[str, Any], key: str, base: type) -> Any:
        """Its class, with the other keys as keyword arguments after the two that `base` takes."""
        kind, options = self._resolved(values, key)
        if not (isinstance(kind, type) and issubclass(kind, base)):
            raise UserError(f"{key}._target_ is not a class that derives from {base.__name__}. See {_GUIDE}.")
        try:
            inspect.signature(kind).bind(None, None, **options)
        except TypeError as error:
            raise UserError(f"The keys of {key} do not fit {kind.__name__}: {error}. Correct them.") from None
        return functools.partial(kind, **options)

    def _resolved(self, values: Mapping[str, Any], key: str) -> tuple[Any, dict[str, Any]]:
        target = str(values.get("_target_", ""))
        try:
            with self._searching():
                kind = pkgutil.resolve_name(target)
        except (ImportError, AttributeError, ValueError, SyntaxError) as error:
            raise UserError(f"Cannot import {key}._target_ '{target}': {error}. Give it as module.Class.") from None
        if inspect.isabstract(kind):
            raise UserError(f"{key}._target_ '{target}' has no method {min(kind.__abstractmethods__)}. Define it.")
        module = inspect.getmodule(kind)
        if module and not module.__name__.startswith("discover.") and "site-packages" not in str(module):
            self.own_modules.append(module.__name__)
        return kind, {name: value for name, value in values.items() if name not in ("_target_", "_name_")}

    @contextlib.contextmanager
    def _searching(self) -> Iterator[None]:
        sys.path += self._folders
        try:
            yield
        finally:
            del sys.path[-len(self._folders) :]
