"""Edits to a program of several files. A reply names each file on a line above its edits, or above its new text."""

import re
from collections.abc import Collection, Iterator

from discover.edits.blocks import BadEdit, layout
from discover.edits.diffs import apply_edits, check_count, parse_edits
from discover.edits.replies import answer_in, apply_answer, apply_reply
from discover.edits.syntax import fence_labels
from discover.records import Files, Reply
from discover.task import FOLDER, MAX_PROGRAM_CHARS, MAX_PROGRAM_FILES

# A line in a program may look the same, but no edit or fence follows that.
_NAME = re.compile(
    r"^[#*` ]{0,8}FILE:[*` ]*+(?P<path>[^\n*`]{1,300}+)[*`]*+ *+\n(?=\s*(?:```|<{4}))",
    re.MULTILINE | re.IGNORECASE,
)
_PART = re.compile(r"[\w+@-][\w+@. -]{0,99}")


def edited(files: Files, entry: str, reply: Reply) -> Files:
    """The child, of one file or of a folder."""
    if entry != FOLDER:
        return files | {entry: apply_reply(files.get(entry), reply, fence_labels(entry))}
    child, allowed = dict(files), editable(files)
    for path, answer in _by_file(answer_in(reply), child, allowed):
        if path not in allowed:
            _check_new(path, child, fixed=any(layout(text).marked for text in files.values()))
        try:
            child[path] = apply_answer(child.get(path), answer, fence_labels(path))
        except BadEdit as error:
            raise BadEdit(f"In {path}: {error}") from None
    if len(child) > MAX_PROGRAM_FILES or sum(map(len, child.values())) > MAX_PROGRAM_CHARS:
        raise BadEdit(
            f"The program is over the limit of {MAX_PROGRAM_FILES} files or {MAX_PROGRAM_CHARS:,} characters."
        )
    if allowed != list(files) or not any(layout(text).marked for text in child.values()) or editable(child) == allowed:
        return dict(sorted(child.items()))
    raise BadEdit("The program has no EVOLVE-BLOCK lines, and must not get any.")


def editable(files: Files) -> list[str]:
    """Those with markers, or all if none has any."""
    return [path for path, text in files.items() if layout(text).marked] or list(files)


def _by_file(answer: str, files: Files, allowed: Collection[str]) -> Iterator[tuple[str, str]]:
    _, *named = _NAME.split(answer)
    if named:
        check_count(len(named) // 2)
        yield from zip((path.strip().removeprefix("./") for path in named[::2]), named[1::2], strict=True)
    elif len(allowed) == 1:
        yield next(iter(allowed)), answer
    elif edits := parse_edits(answer):
        for edit in edits:
            if len(homes := [path for path in allowed if _fits(files[path], edit)]) != 1:
                raise BadEdit(f"An edit fits {len(homes)} files. Put a line `FILE: path` above it, and copy exactly.")
            yield homes[0], "".join(["<<<<<<< SEARCH\n", *edit, ">>>>>>> REPLACE\n"])
    else:
        raise BadEdit("The reply names no file. Put a line `FILE: path` above each edit or new text.")


def _fits(text: str, edit: list[str]) -> bool:
    try:
        return bool(apply_edits(text, [edit]))
    except BadEdit:
        return False


def _check_new(path: str, files: Files, fixed: bool) -> None:
    if fixed:
        raise BadEdit(f"{path} is fixed or unknown. Only the files with EVOLVE-BLOCK lines may change.")
    clashes = any(
        f"{a}/".startswith(f"{b}/") for other in files.keys() - {path} for a, b in ((path, other), (other, path))
    )
    if clashes or not all(_PART.fullmatch(part) and len(part.encode()) < 255 for part in path.split("/")):
        raise BadEdit(f"{path!r} cannot name a new file. Give a plain path inside the program's folder.")
