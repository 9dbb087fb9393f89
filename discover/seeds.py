"""Reads the programs that a run starts from: files, or whole folders."""

import logging
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from discover.edits.blocks import BadEdit, layout
from discover.errors import UserError
from discover.evaluate.bundle import plain_files
from discover.records import Files, Seed
from discover.task import FOLDER, MAX_PROGRAM_CHARS, MAX_PROGRAM_FILES, NotText, read_text

log = logging.getLogger(__name__)


def entry_of(paths: Sequence[Path], suffix: str | None) -> str:
    """The name that a candidate is saved under."""
    suffix = suffix or (".py" if not paths else "/" if paths[0].expanduser().is_dir() else paths[0].suffix)
    return FOLDER if suffix == "/" else f"program{'.py' if suffix == '.PY' else suffix}"  # Python imports no .PY


def seeds_from(paths: Sequence[Path], entry: str, hidden: set[Path]) -> tuple[Seed, ...]:
    """Several are dealt out to the islands."""
    homes = range(len(paths)) if len(paths) != 1 else [None]
    return tuple(
        Seed(_read(path.expanduser(), entry, hidden), home, path=str(path))
        for path, home in zip(paths, homes, strict=True)
    )


def inline_seed(program: str | Files, entry: str) -> Seed:
    """Text is taken as a file's would be."""
    files = {entry: program} if isinstance(program, str) else program
    if FOLDER in files or sum(map(len, files.values())) > MAX_PROGRAM_CHARS or len(files) > MAX_PROGRAM_FILES:
        raise UserError(f"The initial program must be one text, of up to {MAX_PROGRAM_CHARS:,} characters. Shorten it.")
    plain = {path: text.removeprefix("\ufeff").replace("\r\n", "\n") for path, text in sorted(files.items())}
    return Seed(
        {path: _balanced(text, "The initial program") for path, text in plain.items()}, path="the initial program"
    )


def _read(path: Path, entry: str, hidden: set[Path]) -> Files:
    return _read_folder(path, hidden) if entry == FOLDER else {entry: _read_file(path)}


def _read_file(path: Path) -> str:
    return _balanced(read_text(path, "program", MAX_PROGRAM_CHARS), f"The program {path}")


def _balanced(text: str, what: str) -> str:
    try:
        layout(text)
    except BadEdit as error:
        raise UserError(f"{what} has unbalanced markers. {error}") from None
    return text


def _read_folder(root: Path, hidden: set[Path]) -> Files:
    files, others = {}, []
    paths = list(islice(plain_files(root, hidden), MAX_PROGRAM_FILES + 1))
    for path in paths:
        try:
            files[path.relative_to(root).as_posix()] = _read_file(path)
        except NotText:
            others.append(str(path))
    if len(paths) > MAX_PROGRAM_FILES or sum(map(len, files.values())) > MAX_PROGRAM_CHARS:
        limit = f"{MAX_PROGRAM_FILES} files or {MAX_PROGRAM_CHARS:,} characters"
        raise UserError(f"The program {root} is over the limit of {limit}. Move what is fixed beside the evaluator.")
    if not files:
        raise UserError(f"The program {root} is no folder with text files in it. Check the path.")
    if others:
        log.warning("These are not UTF-8 text, so candidates will not have them: %s.", ", ".join(others))
    return dict(sorted(files.items()))
