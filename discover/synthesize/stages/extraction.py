"""From a checked proof to a native program: the extracted code, under the task's driver."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from shutil import which

from discover.evaluate.harness import Crashed
from discover.evaluate.result import Invalid
from discover.synthesize.stages.rocq import Project, run

_OCAMLS_OWN = "Array Bool Buffer Bytes Char Either Float Fun Int List Map Option Queue Result Seq Stack String Sys"


@dataclass(frozen=True)
class Executable:
    """The `system` of a proof task's workload."""

    path: Path

    def run(self, text: str) -> str:
        """From standard input to standard output. Extracted code recurses deeply, so its stack has no limit."""
        command = ["sh", "-c", 'ulimit -s "$(ulimit -H -s)" && exec "$0"', str(self.path)]
        done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise Crashed(f"The extracted program ended with code {done.returncode}. {done.stderr}")
        return done.stdout


def extracted(project: Project, fields: Sequence[str], driver: str) -> Executable:
    """Each library gets an OCaml file of its own, so no name of the candidate's can take a place in Verified.ml."""
    if not which("ocamlfind"):
        raise Invalid("There is no ocamlfind to build the extracted code. Install it, as with `apt-get install coq`.")
    lines = [
        "From Coq Require Import Extraction ExtrOcamlBasic.",
        "Require Impl.",
        f"Extraction Blacklist {_OCAMLS_OWN}.",
        *(f"Definition {field} := @Impl.{field}." for field in fields),
        f"Separate Extraction {' '.join(fields)}.",
    ]
    project.compile("Verified", "\n".join(lines))
    (project.folder / "driver.ml").write_text(driver, "utf-8")
    sources = [path.name for path in project.folder.iterdir() if path.suffix in (".ml", ".mli")]
    ordered = run(["ocamlfind", "ocamldep", "-sort", *sources], project.folder).split()
    run(["ocamlfind", "ocamlopt", "-O3", "-w", "-a", *ordered, "-o", "system"], project.folder)
    return Executable(project.folder / "system")
