"""The templates, with a user's in place of ours. Programs and feedback go in as values, never as templates."""

import re
from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import jinja2.meta

from discover.errors import UserError, unknown
from discover.records import Metric
from discover.task import read_text

_OURS = jinja2.FileSystemLoader(str(files("discover.prompts") / "templates"))


def read_templates(folder: Path) -> dict[str, str]:
    """By name. Hints and questions may be new, for an algorithm of the user's."""
    found = {
        path.relative_to(folder).as_posix(): read_text(path, "template") for path in sorted(folder.rglob("[!.]*.j2"))
    }
    if not found:
        raise UserError(f"prompt.template_dir {folder} holds no .j2 file. Copy one from {_OURS.searchpath[0]}.")
    for name in found.keys() - set(ours := _OURS.list_templates()):
        if not (name.startswith(("hints/", "questions/")) or any(name in text for text in found.values())):
            raise unknown("template", name, ours)
    return found


class Library:
    def __init__(
        self, own: Mapping[str, str], shared: Mapping[str, Any], filters: Mapping[str, Callable[..., str]]
    ) -> None:
        self._own = own
        self._environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader([jinja2.DictLoader(own), _OURS]),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            auto_reload=False,
        )
        self._environment.globals |= shared
        self._environment.filters |= {"fence": fence, "number": _number, "metrics": _metrics, **filters}

    def variables(self) -> set[str]:
        """Those that the user's templates name. Raises UserError for one that does not parse."""
        names: set[str] = set()
        for name, text in self._own.items():
            try:
                names |= jinja2.meta.find_undeclared_variables(self._environment.parse(text))
            except jinja2.TemplateSyntaxError as error:
                raise UserError(f"The template {name} has a mistake on line {error.lineno}: {error.message}") from None
        return names

    def render(self, name: str, values: Mapping[str, Any]) -> str:
        try:
            return self._environment.get_template(f"{name}.j2").render(values)
        except (jinja2.TemplateError, TypeError) as error:
            if not (self._own or isinstance(error, jinja2.TemplateNotFound)):
                raise
            known = ", ".join(sorted(values))
            cause = f"there is no {error}" if isinstance(error, jinja2.TemplateNotFound) else error
            raise UserError(
                f"Cannot fill {name}.j2: {cause}. Check prompt.template_dir. It is given: {known}."
            ) from None


def fence(text: str, label: str = "") -> str:
    """Longer than any run of backticks in the text, so that the text cannot close it."""
    bar = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))]) if "```" in text else "```"
    return f"{bar}{label}\n{text.removesuffix(chr(10))}\n{bar}"


def _number(value: Metric) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _metrics(metrics: dict[str, Metric]) -> str:
    return ", ".join(f"{name} = {_number(value)}" for name, value in metrics.items() if name != "combined_score")
