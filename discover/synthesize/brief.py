"""A task's folder, read into plain data. The checks get it from here, and never from the disk."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import yaml

from discover.errors import UserError, page, unknown
from discover.prompts.library import Library
from discover.records import Files
from discover.seeds import seeds_from
from discover.settings.checks import Section, checked
from discover.task import FOLDER, MAX_PROGRAM_CHARS, data_folder, read_text
from discover.text import digest

SHIPPED = data_folder("synthesis")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


class _Header(Section):
    checked_by: Literal["tests", "proof"] | None = None
    allowed_axioms: tuple[str, ...] = ()
    domain: str | None = None  # as SkyDiscover's tasks have; it has no effect


@dataclass(frozen=True)
class Brief:
    description: str
    by_proof: bool
    tests: Files
    reference: Files
    specification: str
    allowed_axioms: tuple[str, ...]
    driver: str
    workload: str
    unseen: str

    @property
    def digest(self) -> str:
        """Of all that decides a verdict or a score."""
        return digest(asdict(self) | {"description": ""})

    @property
    def statement(self) -> str:
        """All that the coder is told of it."""
        shown = {name: value for name, value in vars(self).items() if name not in ("reference", "unseen")}
        return Library({}, {}, {}).render(f"synthesize/{'proof' if self.by_proof else 'tests'}", shown).strip()

    @property
    def importable(self) -> Files:
        """What lies beside the tests, for them to build on."""
        return {"workload.py": self.workload} if self.workload else {}

    def load(self, seed: int, unseen: bool = False) -> dict[str, Any]:
        """The order for a workload. With no unseen.py, the seed alone sets the unseen one apart."""
        more = {"unseen": self.unseen} if unseen and self.unseen else {}
        return {"sources": {"workload": self.workload} | more, "seed": seed}


def shipped_tasks() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob("tasks/*/task.md"))


def locate(word: str) -> str:
    """A user's folder in full, or a shipped task's name, which holds wherever the library is installed."""
    path = Path(word).expanduser()
    if path.name == "task.md" and path.is_file():
        return str(path.resolve().parent)
    if (path / "task.md").is_file():
        return str(path.resolve())
    if word in shipped_tasks():
        return word
    if path.exists() or "/" in word:
        raise UserError(f"{word} is no folder with a task.md in it. See {page('docs/synthesize.md')}.")
    raise unknown("task", word, shipped_tasks())


def home_of(located: str) -> Path:
    return SHIPPED / "tasks" / located  # a full path stands for itself


def read_folder(path: Path) -> Files:
    return seeds_from([path], FOLDER, set())[0].files


def read_brief(home: Path) -> Brief:
    def text(name: str, needed: bool = False) -> str:
        return read_text(home / name, "task's file", MAX_PROGRAM_CHARS) if needed or (home / name).exists() else ""

    header, description = _split(text("task.md", needed=True), home / "task.md")
    if not description:
        raise UserError(f"{home / 'task.md'} holds no description. Say there what the system must do.")
    by_proof = header.checked_by == "proof" if header.checked_by else (home / "Spec.v").exists()
    if absent := [] if by_proof else [name for name in ("tests", "reference") if not (home / name).is_dir()]:
        raise UserError(f"{home} has no {absent[0]}/. A task needs tests/ and reference/, or else a Spec.v.")
    if (unseen := text("unseen.py")) and not text("workload.py"):
        raise UserError(f"{home} has an unseen.py but no workload.py. Add one.")
    workload = text("workload.py", needed=by_proof and bool(text("driver.ml")))
    return Brief(
        description,
        by_proof,
        tests={} if by_proof else read_folder(home / "tests"),
        reference={} if by_proof else read_folder(home / "reference"),
        specification=text("Spec.v", needed=True) if by_proof else "",
        allowed_axioms=header.allowed_axioms,
        driver=text("driver.ml", needed=True) if by_proof and workload else "",
        workload=workload,
        unseen=unseen,
    )


def _split(text: str, path: Path) -> tuple[_Header, str]:
    found = _FRONT_MATTER.match(text)
    try:
        values = (yaml.safe_load(found[1]) if found else None) or {}
        if not isinstance(values, dict):
            raise UserError("It must hold keys and values.")
        if strange := values.keys() - _Header.model_fields.keys():
            raise unknown("key", str(strange.pop()), _Header.model_fields)
        header = checked(_Header, values)
    except (yaml.YAMLError, UserError) as error:
        raise UserError(f"Correct the front matter of {path}. {error}") from None
    return header, text[found.end() if found else 0 :].strip()
