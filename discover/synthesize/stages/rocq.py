"""Rocq's commands, under the names of version 9 or of Coq 8, and what they print."""

import re
import shutil
import subprocess
from pathlib import Path

from discover.evaluate.result import Invalid

INSTALL = "Install Rocq 9 or Coq 8.16 or later, as with `apt-get install coq`, and put it on the PATH."
_ERROR = re.compile(r"line (\d+), characters (\d+)-\d+:\s+Error")
_SENTENCE_END = re.compile(r"\.\s[\s*+{}-]*")  # with the bullets after it
_DECLARATION = re.compile(
    r"\b(?:Theorem|Lemma|Corollary|Fact|Remark|Proposition|Example|Definition|Fixpoint|Function|Instance)\s+([\w']+)"
)


class Refused(Invalid):
    """The message is what the command printed."""


def commands() -> tuple[list[str], list[str]] | None:
    """The compiler, and the independent checker of what that wrote."""
    if shutil.which("rocq"):
        return ["rocq", "compile"], ["rocq", "check"]
    return (["coqc"], ["coqchk"]) if shutil.which("coqc") and shutil.which("coqchk") else None


def run(command: list[str], folder: Path) -> str:
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", encoding="utf-8"
    )
    if done.returncode:
        raise Refused(done.stdout.strip() or f"{command[0]} ended with code {done.returncode}.")
    return done.stdout


class Project:
    """A new folder, which holds only the compiled libraries that it is given and what is compiled in it."""

    def __init__(self, folder: Path, **libraries: bytes) -> None:
        if not (found := commands()):
            raise Invalid(f"There is no proof checker. {INSTALL}")
        self.folder, (self._compiler, self._checker) = folder, found
        folder.mkdir()
        for name, compiled in libraries.items():
            (folder / f"{name}.vo").write_bytes(compiled)

    def compile(self, name: str, source: str) -> bytes:
        (self.folder / f"{name}.v").write_bytes(source.encode())
        run([*self._compiler, "-q", "-w", "-all", "-Q", ".", "", f"{name}.v"], self.folder)
        return (self.folder / f"{name}.vo").read_bytes()

    def query(self, name: str, source: str, command: str) -> str:
        """What the command prints after the source, apart from all other output."""
        self.compile(name, f'{source}\nRedirect "{name}" {command}.\n')
        return (self.folder / f"{name}.out").read_text("utf-8")

    def recheck(self, *names: str) -> dict[str, list[str]]:
        """The kernel checks them again, with no plugin or setting of theirs. Returns its summary's lists, by title."""
        only = [word for name in names for word in ("-norec", name)]
        summary = run([*self._checker, "-silent", "-o", "-Q", ".", "", *only], self.folder)
        sections = (section.partition(":") for section in re.split(r"^\* ", summary, flags=re.MULTILINE)[1:])
        if "Axioms" not in (lists := {title: listed.split() for title, _, listed in sections}):
            raise Refused(f"The checker's summary cannot be read:\n{summary}")
        return lists

    def explain(self, source: str, error: str) -> str:
        """Adds the declaration that failed, and the goals before the failing sentence."""
        if not (place := _ERROR.search(error)):
            return error
        *above, line = source.split("\n")[: int(place[1])]
        before = "\n".join([*above, line.encode()[: int(place[2])].decode(errors="ignore")])
        if not (names := _DECLARATION.findall(before)):
            return error
        done = before[: max((end.end() for end in _SENTENCE_END.finditer(before)), default=0)]
        try:
            goals = "\nThe goals before that sentence:\n" + self.query("Goals", done, "Show.\nAbort All").strip()
        except Refused:  # it is not in a proof
            goals = ""
        return f"In {names[-1]}: {error}{goals}"
