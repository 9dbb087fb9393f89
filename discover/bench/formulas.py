"""A NumPy function as a formula: plain data, which a scorer can check, fit and print without running the program.

A formula is a number, ["x", i], ["p", i], or [the name of a NumPy function, its arguments...].
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from discover.evaluate.answers import MAX_SIZE
from discover.evaluate.result import Invalid

_INFIX = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "**", "remainder": "%"}
_INFIX |= {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_NAMED = (
    *("negative", "positive", "absolute", "sign", "square", "sqrt", "cbrt", "reciprocal", "minimum", "maximum"),
    *("exp", "expm1", "exp2", "log", "log1p", "log2", "log10", "hypot", "sin", "cos", "tan", "sinh", "cosh", "tanh"),
    *("arcsin", "arccos", "arctan", "arctan2", "arcsinh", "arccosh", "arctanh"),
)
ARITY = {name: getattr(np, name).nin for name in (*_INFIX, *_NAMED)} | {"where": 3}
_RULE = "The function must be one formula in x[:, i] and params[j], of arithmetic and NumPy's elementwise functions."


def _refuse(what: str) -> NoReturn:
    raise Invalid(f"{_RULE} It cannot use {what}.")


class Term(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands in for a column or a constant, and records what is done with it."""

    def __init__(self, formula: Any) -> None:
        self.formula = formula

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Term:
        """`a += b` gives a new term, and leaves the old one as it is."""
        if method != "__call__" or ufunc.__name__ not in ARITY or options.keys() - {"out"}:
            _refuse(f"{ufunc.__name__}{'' if method == '__call__' else f'.{method}'} in this way")
        return Term([ufunc.__name__, *map(_formula, inputs)])

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        match function.__name__, arguments:
            case "where", (_, _, _):
                return Term(["where", *map(_formula, arguments)])
            case "clip", (term, low, high):
                term = term if low is None else np.maximum(term, low)
                return term if high is None else np.minimum(term, high)
            case (("zeros_like" | "ones_like") as name, _):
                return float(name == "ones_like")
        _refuse(f"np.{function.__name__}")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        _refuse("an array of them")

    def __bool__(self) -> NoReturn:
        _refuse("`if`, min() or max() on them; np.where, np.minimum and np.maximum will do")

    def __float__(self) -> NoReturn:
        _refuse("float() or the math module on them")


class Columns:
    """Stands in for x, which has a row for each measurement."""

    def __init__(self, count: int) -> None:
        self.T, self.shape, self.ndim = [Term(["x", i]) for i in range(count)], (1, count), 2

    def __len__(self) -> int:
        return 1

    def __getitem__(self, key: Any) -> Term:
        if isinstance(key, tuple) and len(key) == 2 and key[0] in (slice(None), ...) and isinstance(key[1], int):
            return self.T[key[1]]
        _refuse("any other part of x")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        _refuse("x as a whole")


def _formula(value: Any) -> Any:
    if isinstance(value, Term):
        return value.formula
    if np.size(value) != 1 or np.asarray(value).dtype.kind not in "biuf":
        _refuse(f"a {type(value).__name__} for a number")
    return float(np.asarray(value).item())


def traced(function: Callable[..., Any], inputs: int, constants: int, max_size: int) -> Any:
    formula = _formula(function(Columns(inputs), [Term(["p", i]) for i in range(constants)]))
    check(formula, inputs, constants, max_size)  # one whose parts are shared could be too large to write down
    return formula


def nodes(formula: Any) -> Iterator[Any]:
    waiting = [formula]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, list) and node[0] not in ("x", "p"):
            waiting += node[1:]


def check(formula: Any, inputs: int, constants: int, max_size: int) -> None:
    limits = {"x": inputs, "p": constants}
    for size, node in enumerate(nodes(formula), 1):
        if size > max_size:
            raise Invalid(f"The formula has more than {max_size} operations, variables and numbers.")
        match node:
            case ["x" | "p" as kind, place] if type(place) is int and 0 <= place < limits[kind]:
                pass
            case [str(name), *arguments] if ARITY.get(name) == len(arguments):
                pass
            case int() | float() if abs(node) <= MAX_SIZE:
                pass
            case _:
                raise Invalid(f"{_RULE} Its numbers must be finite.")


def value(formula: Any, columns: np.ndarray, constants: Any) -> Any:
    match formula:
        case ["x", place]:
            return columns[place]
        case ["p", place]:
            return constants[place]
        case [name, *arguments]:
            return np.asarray(getattr(np, name)(*(value(part, columns, constants) for part in arguments)), float)
    return float(formula)


def written(formula: Any, names: Sequence[str], constants: Any, nested: bool = False) -> str:
    match formula:
        case ["x", place]:
            return str(names[place])
        case [name, left, right] if name in _INFIX:
            text = f" {_INFIX[name]} ".join(written(part, names, constants, nested=True) for part in (left, right))
        case ["p", place]:
            return written(constants[place], names, constants, nested)
        case [name, *arguments]:
            return f"{name}({', '.join(written(part, names, constants) for part in arguments)})"
        case _:
            text, nested = f"{formula:.10g}", nested and formula < 0
    return f"({text})" if nested else text
