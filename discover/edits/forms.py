"""What can be told of a program without running it: whether it can parse, and what it is apart from its layout."""

import ast
import contextlib
import functools
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from pygments.token import Comment, Error, String, Token

from discover.edits.syntax import python_or_fault, tokens
from discover.records import Files

MAX_CHARS = 50_000  # reading a longer file would hold up the search for more than it saves
_C_FAMILY = frozenset((".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp"))
_PREPROCESSED = _C_FAMILY | {".cs"}
_FREE_FORM = _PREPROCESSED | {".rs", ".java"}
_BRACED = _FREE_FORM | {".go", ".js", ".ts", ".r"}  # in these, the end of a line can end a statement
_DIRECTIVE = re.compile(r"#!|//(?:go:|export| ?\+build)")
_PYTHON_DIRECTIVE = re.compile(r"^#(?:!| *(?:cython|distutils|pythran)\b|.*coding[:=]).*", re.MULTILINE)
_LOOSE_BRACKETS = re.compile(r"^[ \t]*#[ \t]*(?:if|define.*[{}])", re.MULTILINE)  # branches and macros
# Pygments' lexer of C guesses where a signature ends, even inside a comment, and passes over `#if 0 || ...`.
_C_TOKEN = re.compile(
    r"""(?P<Comment>//(?:\\\n|[^\n])*+|/\*.*?\*/)
    |(?P<String>(?:u8|[uUL])?R"(?P<tag>[^\s()\\]{0,16})\(.*?\)(?P=tag)"|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'
        |\#(?:"(?:\\.|[^"\\\n])*+"|//[^\n\\]*+|/\*.*?(?:\*/|\Z)|\\\n|[^\n])*+)  # a directive is as a string
    |(?P<Error>/\*|["']|(?:u8|[uUL])?R")
    |(?P<Text>\d(?:'?\w)*+|\w+|[^\w"'/\#]+|/)""",
    re.VERBOSE | re.DOTALL,
)
# Where Pygments takes code for a comment, or text for code.
_MISREAD = (
    ({".cs"}, r'\$@?"[^"\n]*\{[^{}"\n]*"'),  # a string in a string
    ({".js", ".ts"}, r"\)\s*/[^\s/*]|(?:\+\+|--) ?/"),  # a regular expression, or a division
    ({".js", ".ts"}, r"\$\{[^{}]*\{|</|/>"),  # an object in a template, and JSX
    ({".go"}, r'"C"'),  # cgo compiles the comment above it
    ({".r"}, r"""\b[rR]["']-*[({[]"""),  # a raw string
    ({".rs"}, r'\bcr#*"'),  # a raw C string
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_NEEDLESS = re.compile(r" ?([][(){},;]) ?|(?<=\w) (?=[^\w.\0])|(?<=[^\w.\0]) (?=\w)")
_parsed = functools.lru_cache(2)(python_or_fault)  # a child is checked, and then its essence is taken


def essence(text: str, filename: str) -> str:
    """The same for programs that differ only in comments and layout. In any other language, every character counts."""
    suffix = PurePath(filename).suffix.lower() if len(text) <= MAX_CHARS else ""
    if suffix == ".py" and isinstance(tree := _parsed(text), ast.Module):
        with contextlib.suppress(RecursionError, ValueError):  # a sum of thousands of terms, or of digits
            return f"{_PYTHON_DIRECTIVE.findall(text)}{ast.dump(tree)}"
    if not (read := _code(text, suffix)):
        return text.rstrip()
    code, verbatim = read
    if suffix in _FREE_FORM:
        code = _NEEDLESS.sub(r"\1", " ".join(code.split()))
    else:
        code = "\n".join(" ".join(line.split()) for line in code.split("\n") if line.strip())
    return f"{code}{verbatim}"


def new_fault(valid: Files, child: Files) -> str | None:
    """A file that works though it fails the check is in a newer language than we know, or in another."""
    for path, text in child.items():
        if (
            text != valid.get(path)
            and (fault := syntax_fault(text, path))
            and not syntax_fault(valid.get(path, ""), path)
        ):
            return fault if len(child) == 1 else f"In {path}: {fault}"
    return None


def syntax_fault(text: str, filename: str) -> str | None:
    """Python is parsed. Of a language with braces, only the brackets are matched."""
    suffix = PurePath(filename).suffix.lower()
    if suffix == ".py":
        return found if isinstance(found := _parsed(text), str) else None
    if not (read := _code(text, suffix)) or (suffix in _PREPROCESSED and _LOOSE_BRACKETS.search(text)):
        return None
    opened: list[tuple[str, int]] = []
    for number, line in enumerate(read[0].split("\n"), 1):
        for bracket in re.findall(r"[][(){}]", line):
            if bracket in _CLOSERS:
                opened.append((bracket, number))
            elif not opened or _CLOSERS[opened.pop()[0]] != bracket:
                return f"The `{bracket}` on line {number} matches no bracket before it."
    return f"The `{opened[-1][0]}` on line {opened[-1][1]} is never closed." if opened else None


def _code(text: str, suffix: str) -> tuple[str, list[str]] | None:
    """Without comments, and with a NUL for each string or directive, which are listed. Lines keep their numbers.

    None unless it can be read with certainty.
    """
    if suffix not in _BRACED or len(text) > MAX_CHARS:
        return None
    if any(suffix in suffixes and re.search(pattern, text) for suffixes, pattern in _MISREAD):
        return None
    code, verbatim = [], []
    for kind, token in _tokens(text, suffix):
        if kind in Error:
            return None
        kept = kind in String or kind in Comment.Preproc
        if kind in Comment.Preproc and suffix == ".rs" and token.startswith("$("):  # a macro's repetition
            code.append(token)
        elif kept or (kind in Comment and _DIRECTIVE.match(token)):
            verbatim.append(token)
            code.append("\0" + "\n" * token.count("\n"))
        else:
            code.append(" " + "\n" * token.count("\n") if kind in Comment else token)
    return "".join(code), verbatim


def _tokens(text: str, suffix: str) -> Iterator[tuple[Any, str]]:
    if suffix in _C_FAMILY:
        return ((getattr(Token, found.lastgroup or ""), found[0]) for found in _C_TOKEN.finditer(text))
    return tokens(f"{text.rstrip()}\n", f"program{suffix}")  # a comment needs the end of its line
