"""SEARCH/REPLACE edits. A reply's edits all apply, each at exactly one place, or none does."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from discover.edits.blocks import BadEdit, layout, split_lines

MAX_EDITS, MAX_DIVIDERS = 200, 32  # in a reply, and in an edit. Each costs a pass over the program.

_SEARCH = re.compile(r"\s*<{4,}\s*SEARCH\W*", re.IGNORECASE)
_DIVIDER = re.compile(r"\s*={4,}\s*")
_REPLACE = re.compile(r"\s*>{4,}\s*REPLACE\W*", re.IGNORECASE)
_COUNTED = 20  # of the places that an ambiguous edit matches

Edit = list[str]  # the lines between SEARCH and REPLACE, divider included


def parse_edits(reply: str) -> list[Edit]:
    edits: list[Edit] = []
    inside = False
    for line in split_lines(reply):
        opens, closes = bool(_SEARCH.fullmatch(line)), bool(_REPLACE.fullmatch(line))
        if (opens and inside) or (closes and not inside):
            raise BadEdit("The markers <<<<<<< SEARCH and >>>>>>> REPLACE must alternate, each on its own line.")
        if opens:
            edits.append([])
        elif inside and not closes:
            edits[-1].append(line)
        inside = opens or (inside and not closes)
    if inside:
        raise BadEdit("The reply was cut off: its last edit has no >>>>>>> REPLACE line.")
    check_count(len(edits))
    return edits


def check_count(edits: int) -> None:
    if edits > MAX_EDITS:
        raise BadEdit(f"The reply is over the limit of {MAX_EDITS} edits. Make fewer and larger ones.")


def apply_edits(program: str, edits: Sequence[Edit]) -> str:
    text = program if program.endswith("\n") else program + "\n"
    for number, edit in enumerate(edits, 1):
        try:
            text = _apply(text, edit)
        except BadEdit as error:
            raise BadEdit(f"Edit {number} of {len(edits)}: {error}") from None
    return text


def _apply(program: str, edit: Edit) -> str:
    dividers = [i for i, line in enumerate(edit) if _DIVIDER.fullmatch(line)]
    if not dividers:
        raise BadEdit("it has no ======= line between the old text and the new.")
    if len(dividers) > MAX_DIVIDERS:
        raise BadEdit(f"it has over {MAX_DIVIDERS} lines of equals signs. Make smaller edits.")
    if len(dividers) > 1 and dividers[-1] == len(edit) - 1:  # models often repeat the divider at the end
        return _apply(program, edit[:-1])
    # The program may itself hold a line of equals signs, so try the longest SEARCH text first.
    for i in reversed(dividers):
        if (child := _replace(program, edit[:i], edit[i + 1 :])) is not None:
            return child
    raise BadEdit(_explain_miss(program, edit[: dividers[0]]))


def _replace(program: str, old: list[str], new: list[str]) -> str | None:
    if not "".join(old).strip():
        end = layout(program).spans[-1][1]
        return program[:end] + "".join(new) + program[end:]
    lines = split_lines(program)
    if (at := _find(lines, old, str.rstrip)) is not None:
        return "".join(lines[:at] + new + lines[at + len(old) :])
    old, new = _trim(old), _trim(new)
    if (at := _find(lines, old, lambda line: "".join(line.split()))) is not None:
        return "".join(lines[:at] + _reindent(new, old, lines[at : at + len(old)]) + lines[at + len(old) :])
    return _replace_within_lines(program, "".join(old).strip(), "".join(new).strip())


def _find(lines: list[str], wanted: list[str], key: Callable[[str], str]) -> int | None:
    text, target = ("\n".join(["", *map(key, each), ""]) for each in (lines, wanted))
    at = _only(_places(text, target))
    return None if at is None else text.count("\n", 0, at)


def _places(text: str, wanted: str) -> Iterator[int]:
    """They may overlap."""
    at = -1
    while (at := text.find(wanted, at + 1)) >= 0:
        yield at


def _replace_within_lines(program: str, old: str, new: str) -> str | None:
    """Match part of a line, but never part of a name or number: `x = 1` is not in `max = 1.5`."""
    before = re.compile(r"(?<![\w.])" if re.match(r"\w", old) else "")
    after = re.compile(r"(?!\w|\.\d)" if re.match(r"\w", old[-1]) else "")
    at = _only(at for at in _places(program, old) if before.match(program, at) and after.match(program, at + len(old)))
    return None if at is None else program[:at] + new + program[at + len(old) :]


def _only(found: Iterator[int]) -> int | None:
    if len(places := list(islice(found, _COUNTED))) > 1:
        count = f"{_COUNTED} or more" if len(places) == _COUNTED else len(places)
        raise BadEdit(f"its SEARCH text is ambiguous, matching {count} places. Add lines until it is unique.")
    return places[0] if places else None


def _trim(lines: list[str]) -> list[str]:
    filled = [i for i, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _reindent(new: list[str], old: list[str], found: list[str]) -> list[str]:
    """Indent the new lines as the program does, where the SEARCH text was indented otherwise."""
    pairs = {(_indent(given), _indent(real)) for given, real in zip(old, found, strict=True) if given.strip()}
    levels = dict(pairs)
    if all(given == real for given, real in pairs) or (new and _indent(new[0]) == _indent(found[0]) != _indent(old[0])):
        return new

    def shift(line: str) -> str:
        known = [level for level in levels if line.startswith(level)]
        if len(levels) < len(pairs) or not known:
            raise BadEdit("its SEARCH text is not indented as the program is. Copy the lines exactly.")
        level = max(known, key=len)
        return levels[level] + line[len(level) :]

    return [shift(line) if line.strip() else line for line in new]


def _explain_miss(program: str, old: list[str]) -> str:
    lines = dict.fromkeys(line.strip()[:200] for line in split_lines(program))
    absent = next((text for line in old if (text := line.strip()[:200]) and text not in lines), None)
    if absent is None:
        return "its SEARCH text was not found: those lines do not stand together in the program. Copy them exactly."
    close = difflib.get_close_matches(absent, lines, n=1)
    hint = f" The closest is `{close[0]}`." if close else ""
    return f"its SEARCH text was not found: the program has no line `{absent}`.{hint}"
