"""Reads Python source for the names that it uses and assigns."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Names:
    used: frozenset[str] = frozenset()
    assigned: frozenset[str] = frozenset()  # by its functions, so after the import: globals, and attributes of others

    def __or__(self, other: "Names") -> "Names":
        return Names(self.used | other.used, self.assigned | other.assigned)


def names_in(source: str) -> Names:
    nodes = list(ast.walk(ast.parse(source)))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    assigned = (name for function in functions for node in ast.walk(function) for name in _assigned(node))
    return Names(frozenset(name for node in nodes for name in _used(node)), frozenset(assigned))


def _used(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name) | ast.ImportFrom(module=str(name)):
            return name.split(".")
    return []


def _assigned(node: ast.AST) -> list[str]:
    match node:
        case ast.Global(names=names):
            return names
        case ast.Attribute(value=ast.Name(id="self")):
            return []
        case ast.Attribute(attr=name, ctx=ast.Store() | ast.Del()):
            return [name]
        case ast.Call(func=ast.Name(id="setattr"), args=[_, ast.Constant(value=str(name)), _]):
            return [name]
    return []


def patches_in(source: str) -> Iterator[list[str]]:
    """What it assigns in the modules that it imports, as in ["numpy", "linalg", "norm"]."""
    tree = ast.parse(source)
    imported = dict(pair for node in ast.walk(tree) for pair in _imports(node))
    for node in _unconditional(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            root, *rest = ast.unparse(node).split(".")
            if root in imported:
                yield [*imported[root].split("."), *rest]


def _imports(node: ast.AST) -> list[tuple[str, str]]:
    match node:
        case ast.Import(names=aliases):
            return [(a.asname, a.name) if a.asname else (top := a.name.partition(".")[0], top) for a in aliases]
        case ast.ImportFrom(module=str(module), names=aliases):
            return [(alias.asname or alias.name, f"{module}.{alias.name}") for alias in aliases]
    return []


def _unconditional(tree: ast.AST) -> list[ast.AST]:
    """A stand-in for what an old version of a library lacks is written under `if` or `except`, and may never run."""
    nodes = [tree]
    for node in nodes:  # which grows
        nodes += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.If | ast.ExceptHandler)]
    return nodes
