"""The proof stages. The checker decides, in a folder that the candidate's compilation never saw."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from discover.evaluate.result import Invalid
from discover.synthesize.stages.extraction import extracted
from discover.synthesize.stages.rocq import Project, Refused
from discover.synthesize.stages.workloads import measure

ENTRY = "Impl.v"

# The kernel does not judge these, which change what is extracted, load code or write files. No notation can stand for
# a command, so each must be spelt out, though a number may come right before it.
_BEYOND_THE_KERNEL = re.compile(
    r"(?<![A-Za-z0-9_])(?:\d\w*?)?(Extract|M?Extraction|Extr[A-Z]\w*|ML|Load|LoadPath|Redirect|Cd)(?![A-Za-z0-9_])"
)
_CLOSED = "Closed under the global context"
_AXIOM = re.compile(r"([\w.']+)\s+:.*", re.DOTALL)


def check_specification(program: Path, order: Callable[[], Any]) -> dict[str, Any]:
    """Returns the names that it asks for. The driver is built against a module that merely assumes them."""
    task, project = order(), Project(program.parent / "specification")
    project.compile("Spec", task["specification"])
    try:
        listed = project.query("Fields", "Require Spec. Set Short Module Printing.", "Print Module Type Spec.SPEC")
    except Refused:
        raise Invalid("Spec.v must hold a `Module Type SPEC`, with the functions and theorems to provide.") from None
    _, _, _, _, opening, *words, _ = listed.split()  # Module Type Spec.SPEC = Sig Parameter sort ... End
    kinds, names = words[::2], words[1::2]
    if opening != "Sig" or "Module" in kinds or "Parameter" not in kinds:
        raise Invalid("SPEC must ask for a Parameter or an Axiom, and have no arguments and no inner modules.")
    fields = [name for kind, name in zip(kinds, names, strict=True) if kind in ("Parameter", "Definition")]
    if task["driver"]:
        project.compile("Impl", "Require Spec. Include Spec.SPEC.")
        extracted(project, fields, task["driver"])
    return {"combined_score": 1, "artifacts": {"fields": " ".join(fields)}}


def check_proof(program: Path, order: Callable[[], Any]) -> dict[str, Any]:
    """A step that the checker accepts has its obligations in `open`. One with none is measured."""
    task = order()
    project = _compiled(program, task["specification"])
    if obligations := _obligations(project, task["fields"], task["allowed"]):
        return {"combined_score": 0, "artifacts": {"open": " ".join(obligations)}}
    if not task["driver"]:
        return {"combined_score": 1}
    system = extracted(project, task["fields"], task["driver"])
    seen = measure(system, **task["seen"])
    try:
        return {"combined_score": 1, "seen": seen, "unseen": measure(system, **task["unseen"])}
    except Exception:  # its message would give the workload away
        return {"combined_score": 1, "seen": seen}


def _compiled(program: Path, specification: str) -> Project:
    if [path.name for path in program.iterdir()] != [ENTRY]:
        raise Invalid(f"The code and its proof must be one file, {ENTRY}.")
    source = (program / ENTRY).read_text("utf-8")
    if word := _BEYOND_THE_KERNEL.search(source):
        raise Invalid(
            f"{ENTRY} may not hold the word {word[1]}, even in a comment: it could part the timed code from the proved."
        )
    spec = (draft := Project(program.parent / "draft")).compile("Spec", specification)
    try:
        impl = draft.compile("Impl", source)
    except Refused as error:
        raise Invalid(draft.explain(source, str(error))) from None
    return Project(program.parent / "checked", Spec=spec, Impl=impl)


def _obligations(project: Project, fields: Sequence[str], allowed: Sequence[str]) -> list[str]:
    """The statements are bound before the candidate is loaded, so none of its names or notations can reach them."""
    uses = "".join(f"let _ := @M.{field} in " for field in fields)
    sealed = (
        f"Require Spec.\nModule Seal (M : Spec.SPEC). Definition all := {uses}tt. End Seal.\n"
        "Require Impl.\nModule Checked := Seal Impl."
    )
    try:
        assumed = project.query("Sealed", sealed, "Print Assumptions Checked.all")
    except Refused as error:
        raise Invalid(
            f"{ENTRY} does not meet Spec.SPEC: {str(error).partition('Error:')[2].strip() or error}"
        ) from None
    obligations = _own_axioms(assumed, allowed)
    for title, listed in project.recheck("Impl", "Sealed").items():  # also what the theorems do not use
        if (own := [name for name in listed if name.startswith("Impl.")]) and title != "Axioms":
            raise Invalid(f"A check of the kernel is switched off. {title}: {', '.join(own)}.")
        obligations += own
    return [name.removeprefix("Impl.") for name in dict.fromkeys(obligations)]


def _own_axioms(printed: str, allowed: Sequence[str]) -> list[str]:
    """Impl is not imported, so its names are printed in full. An entry of any unknown form is refused."""
    own: list[str] = []
    if printed.strip() == _CLOSED:
        return own
    for entry in re.split(r"\n(?=[^\s:])", printed.strip().removeprefix("Axioms:").strip()):
        if not (axiom := _AXIOM.fullmatch(entry)):
            raise Invalid(f"A check of the kernel is switched off: {' '.join(entry.split())}")
        if (name := axiom[1]).startswith("Impl."):
            own.append(name)
        elif not any(f".{a}".endswith(f".{b}") for other in allowed for a, b in ((name, other), (other, name))):
            raise Invalid(f"The proof assumes {name}, which the task does not allow.")
    return own
