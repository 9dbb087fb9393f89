"""What can be known of a program in any language."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.lexers.special import TextLexer
from pygments.token import Comment, String
from pygments.util import ClassNotFound

from discover.edits.blocks import layout


@lru_cache
def _lexer(filename: str) -> Lexer:
    try:
        # The suffix .r is Rebol's too.
        return get_lexer_for_filename(re.sub(r"\.r$", ".R", filename))
    except ClassNotFound:
        return TextLexer()


def fence_labels(filename: str) -> tuple[str, ...]:
    """Names for the file's language, the usual one first."""
    return (*_lexer(filename).aliases, filename.rpartition(".")[2].lower())


def tokens(program: str, filename: str) -> Iterator[tuple[Any, str]]:
    """Each with its Pygments kind. Joined, they are the program."""
    return ((kind, text) for _, kind, text in _lexer(filename).get_tokens_unprocessed(program))


@lru_cache(maxsize=64)
def editable_code(program: str, filename: str) -> str:
    """The program with comments, strings and fixed text blanked to NULs, so that offsets still hold."""
    code = "".join("\0" * len(text) if _is_prose(kind) else text for kind, text in tokens(program, filename))
    kept = ""
    for start, end in layout(program).spans:
        kept = kept.ljust(start, "\0") + code[start:end]
    return kept.ljust(len(program), "\0")


def _is_prose(kind: Any) -> bool:
    return kind in String or (kind in Comment and kind is not Comment.Preproc)  # a #define is code


def python_or_fault(program: str) -> ast.Module | str:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(program)
    except SyntaxError as error:
        return f"SyntaxError: {error.msg}, on line {error.lineno}: {(error.text or '').strip()[:200]}"
    except (ValueError, RecursionError, MemoryError) as error:
        return f"It cannot be parsed: {error!r}"


def parse_python(program: str) -> ast.Module | None:
    return None if isinstance(parsed := python_or_fault(program), str) else parsed
