"""Mutations of Python's syntax tree. The text is spliced, not regenerated, so comments and layout survive."""

import ast
import random
from functools import lru_cache
from itertools import accumulate, pairwise

from discover.edits.blocks import layout, split_lines
from discover.edits.syntax import parse_python

_ACTIONS = (ast.Assign, ast.AugAssign, ast.Expr, ast.If, ast.For, ast.While, ast.Break, ast.Continue)
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow)


class _Tree:
    def __init__(self, program: str) -> None:
        self._program, self._lines = program, split_lines(program)
        self._starts = [0, *accumulate(map(len, self._lines))]
        blocks, tree = layout(program).spans, parse_python(program)
        self.nodes = list(ast.walk(tree)) if tree else []
        # Python 3.11 misplaces the nodes inside an f-string.
        quoted = {inner for node in self.nodes if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)}
        spans = {n: self._span(n) for n in self.nodes if isinstance(n, ast.expr | ast.stmt) and n not in quoted}
        self.editable: dict[ast.AST, tuple[int, int]] = {
            node: span for node, span in spans.items() if any(a <= span[0] and span[1] <= b for a, b in blocks)
        }

    def _span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, line: int, utf8_column: int) -> int:
        return self._starts[line - 1] + len(self._lines[line - 1].encode()[:utf8_column].decode())

    def text(self, node: ast.AST) -> str:
        start, end = self.editable[node]
        return self._program[start:end]

    def operand(self, node: ast.AST) -> str:
        atom = isinstance(node, ast.Name | ast.Constant | ast.Call | ast.Attribute | ast.Subscript)
        return self.text(node) if atom else f"({self.text(node)})"

    def replaced(self, texts: dict[ast.AST, str]) -> str:
        program = self._program
        for node in sorted(texts, key=self.editable.__getitem__, reverse=True):
            start, end = self.editable[node]
            program = program[:start] + texts[node] + program[end:]
        return program

    def operations(self) -> list[ast.BinOp]:
        return [node for node in self.editable if isinstance(node, ast.BinOp)]


_tree = lru_cache(maxsize=32)(_Tree)


def swap_operands(program: str, filename: str, rng: random.Random) -> str | None:
    tree = _tree(program)
    if not (nodes := [node for node in tree.operations() if not isinstance(node.op, ast.Add | ast.Mult)]):
        return None
    node = rng.choice(nodes)
    return tree.replaced({node.left: tree.operand(node.right), node.right: tree.operand(node.left)})


def drop_operand(program: str, filename: str, rng: random.Random) -> str | None:
    tree = _tree(program)
    if not (nodes := tree.operations()):
        return None
    node = rng.choice(nodes)
    return tree.replaced({node: tree.operand(rng.choice((node.left, node.right)))})


def add_coefficient(program: str, filename: str, rng: random.Random) -> str | None:
    """Scale or shift a term, which gives the tuner a number that the program lacked."""
    tree = _tree(program)
    operands = [
        side for node in tree.operations() if isinstance(node.op, _ARITHMETIC) for side in (node.left, node.right)
    ]
    if not (terms := [side for side in operands if not isinstance(side, ast.Constant)]):
        return None
    term, step = rng.choice(terms), rng.gauss(0, 0.05)
    change = rng.choice((f"* {1 + step:.4f}", f"{'-' if step < 0 else '+'} {abs(step):.4f}"))
    return tree.replaced({term: f"({tree.operand(term)} {change})"})


def delete_statement(program: str, filename: str, rng: random.Random) -> str | None:
    tree = _tree(program)
    nodes = [node for node in tree.editable if _acts(node)]
    return tree.replaced({rng.choice(nodes): "pass"}) if nodes else None


def swap_statements(program: str, filename: str, rng: random.Random) -> str | None:
    tree = _tree(program)
    bodies = [body for node in tree.nodes if isinstance(body := getattr(node, "body", None), list)]
    pairs = [pair for body in bodies for pair in pairwise(body) if all(n in tree.editable and _acts(n) for n in pair)]
    if not pairs:
        return None
    first, second = rng.choice(pairs)
    return tree.replaced({first: tree.text(second), second: tree.text(first)})


def _acts(node: ast.AST) -> bool:
    docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return isinstance(node, _ACTIONS) and not docstring
