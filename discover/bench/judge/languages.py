"""How a program in each language is built and started."""

import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from discover.bench.judge.jail import Jail
from discover.bench.judge.running import Allowance, Command
from discover.errors import UserError
from discover.evaluate.harness import Crashed
from discover.evaluate.result import Invalid
from discover.text import excerpt

COMPILING = Allowance(60, 2048)


@dataclass(frozen=True)
class Language:
    """In a command, {folder} holds the source and whatever was built, and {memory} is the limit in MB."""

    name: str
    source: str
    build: str
    run: str
    install: str = ""
    forks: bool = False

    def require(self) -> None:
        for tool in (words[0] for words in map(shlex.split, (self.build, self.run)) if words):
            if "{" not in tool and not shutil.which(tool):
                cure = f"Install it with: {self.install}" if self.install else "Install it, or correct the command."
                raise UserError(f"This benchmark needs {tool}, which is not on the PATH. {cure}")

    def command(self, folder: Path, memory_mb: int) -> Command:
        return Command(_words(self.run, folder, memory_mb), [folder], self.forks)

    def compile(self, jail: Jail, program: Path, folder: Path, beside: Mapping[str, str] = {}) -> None:
        """The compiler is as confined as the program, since a source can include any file that it may read."""
        for name, text in {self.source: source_of(program), **beside}.items():
            (folder / name).write_text(text, "utf-8")
        if self.build:
            compiler = Command(_words(self.build, folder, COMPILING.memory_mb), forks=True)
            if (ran := jail.run(compiler, COMPILING, folder)).fault:
                said = (ran.errors + ran.output.decode(errors="replace")).replace(f"{folder}/", "").strip()
                raise Crashed(f"It did not compile:\n{excerpt(said, 4000) if ran.code > 0 else ran.fault}")


CPP = Language("C++17", "main.cpp", "g++ -O2 -pipe -std=gnu++17 main.cpp -o main", "{folder}/main", "apt install g++")
RUST = Language(
    "Rust 2021", "main.rs", "rustc -O --edition=2021 main.rs -o main", "{folder}/main", "apt install cargo rustc"
)
R = Language("R", "main.r", "", "Rscript --vanilla {folder}/main.r", "apt install r-base-core", forks=True)
LANGUAGES = {
    ".c": Language("C11", "main.c", "gcc -O2 -pipe -std=gnu11 main.c -o main -lm", "{folder}/main", "apt install gcc"),
    ".cc": CPP,
    ".cpp": CPP,
    ".java": Language(
        "Java, with a public class Main",
        "Main.java",
        "javac -encoding UTF-8 -J-XX:-UsePerfData Main.java",
        "java -XX:+UseSerialGC -XX:-UsePerfData -Xss64m -Xmx{memory}m -cp {folder} Main",
        "apt install default-jdk-headless",
    ),
    ".js": Language("JavaScript, for Node.js", "main.js", "", "node {folder}/main.js", "apt install nodejs"),
    ".py": Language("Python 3", "main.py", "", "{python} -I {folder}/main.py"),
    ".r": R,
    ".rs": RUST,
}


def language_of(suffix: str, build: str | None = None, run: str | None = None) -> Language:
    """With its toolchain checked. `build` and `run` are the user's commands, for any other language."""
    if not suffix:
        raise UserError("This benchmark judges one source file. Name a file with a suffix, as in solution.cpp.")
    if build and not run:
        raise UserError("bench.build needs bench.run, the command that starts what was built. Set that too.")
    own = run and Language(f"the language of a file main{suffix}", f"main{suffix}", build or "", run, forks=True)
    if not (language := own or LANGUAGES.get(suffix.lower())):
        raise UserError(
            f"No language is known for {suffix}. Use one of {', '.join(LANGUAGES)}, "
            "or set bench.build and bench.run of online_judge."
        )
    try:
        language.require()
    except ValueError as error:
        raise UserError(f"bench.build or bench.run is no command: {error}. Correct its quotes.") from None
    return language


def source_of(program: Path) -> str:
    if not (text := program.read_text("utf-8")).strip():
        raise Invalid("The program is empty.")
    return text


def _words(command: str, folder: Path, memory_mb: int) -> list[str]:
    words = shlex.split(command)
    for name, value in (("{memory}", memory_mb), ("{python}", sys.executable), ("{folder}", folder)):
        words = [word.replace(name, str(value)) for word in words]
    return words
