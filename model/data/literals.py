"""Plain values as text, so that a table of data can hold them and a fit be saved without pickle."""

from __future__ import annotations

import ast
import math
import numbers
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mentalese.grammar.cfg.keys import strict_key
from mentalese.grammar.errors import DataError


def to_literal(value: Any) -> str:
    """The same text for values that a user would call the same, such as `[1, 2.0]` and `(1, 2)`."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str) or value is None:
        return repr(value)
    if isinstance(value, numbers.Rational) and value.denominator == 1:
        return repr(int(value.numerator))
    if isinstance(value, numbers.Real) and math.isfinite(value) and value == float(value):
        return repr(int(float(value)) if float(value).is_integer() else float(value))
    if isinstance(value, tuple | list):
        return f"({', '.join(map(to_literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, Set | range):
        members = sorted(map(to_literal, value), key=lambda text: (len(text), text))
        return f"{{{', '.join(members)}}}" if members else "set()"
    if isinstance(value, Mapping):
        pairs = sorted(f"{to_literal(key)}: {to_literal(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    raise DataError(
        "data must be integers, finite floats or text, or tuples, sets or dicts of them, "
        f"not {value!r:.60}"
    )


def from_literal(text: str) -> Any:
    try:
        return _value(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, TypeError):
        raise DataError(f"{text!r:.60} is not a value written as in Python") from None


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.Tuple | ast.List):
        return tuple(map(_value, node.elts))
    if isinstance(node, ast.Set):
        return frozenset(map(_value, node.elts))
    if isinstance(node, ast.Dict):
        return {_value(k): _value(v) for k, v in zip(node.keys, node.values, strict=True) if k}
    value = ast.literal_eval(node)
    return frozenset() if isinstance(value, set) else value


@dataclass(frozen=True)
class _Unsaved:
    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Any]:
        raise DataError(
            f"the {self.count} inputs were objects, which are not saved; "
            "pass the data again, as load(folder, data=...)"
        )


Inputs = tuple[object, ...] | _Unsaved | None


def save_inputs(inputs: Inputs) -> str | int:
    """Their text if it brings them back exactly, types included; otherwise only their number."""
    with suppress(SyntaxError, ValueError):
        if strict_key(ast.literal_eval(repr(inputs))) == strict_key(inputs):
            return repr(inputs)
    return len(inputs or ())


def restore_inputs(saved: str | int) -> Inputs:
    return ast.literal_eval(saved) if isinstance(saved, str) else _Unsaved(saved)
