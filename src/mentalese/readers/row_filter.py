"""Keeping some of a table's rows, such as the trials among the instructions."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from mentalese.flags import option
from mentalese.grammar.errors import DataError, listed
from mentalese.readers.table import Table, folded, text_of, to_cell
from mentalese.readers.typed_columns import normal_form

Where = Mapping[str, object] | str | Iterable[str]


def keep_rows(table: Table, where: Where) -> None:
    """Keep the rows that meet every column's condition. Values for one column are alternatives."""
    kept = np.ones(len(table.rows), dtype=bool)
    described = []
    for (name, sign), values in _conditions(where).items():
        column = table.column(table.require(name))
        cells, wanted = list(map(_comparable, column.texts)), list(map(_comparable, values))
        if sign == "=" and (absent := [value for value in wanted if value not in cells]):
            found = f"{table.name}: the column {column.name!r} holds {listed(column.texts)}"
            raise DataError(f"{found}, but never {absent[0]!r}; correct {option('where')}")
        alike = set(map(normal_form, wanted)) - {""}
        if near := [cell for cell in cells if cell not in wanted and normal_form(cell) in alike]:
            table.warnings.append(f"{table.name}: {listed(near)} does not match {listed(wanted)}")
        kept &= np.array([(cell in wanted) == (sign == "=") for cell in cells])[column.codes]
        described.append(f"{column.name} {sign} {listed(wanted)}")
    if not kept.any():
        raise DataError(f"{table.name} has no row with {' and '.join(described)}")
    table.notes.append(f"Kept {kept.sum():,} of {len(kept):,} rows: {' and '.join(described)}.")
    table.rows = table.rows[kept]


def _conditions(where: Any) -> dict[tuple[str, str], list[object]]:
    if hasattr(where, "items"):
        return {(str(k), "="): list(v) if is_list_like(v) else [v] for k, v in where.items()}
    conditions: dict[tuple[str, str], list[object]] = {}
    for text in where if is_list_like(where) else [where]:
        match = re.fullmatch("(?s)(.+?)(!?=)=?(.*)", str(text))
        if match is None:
            raise DataError(f"{option('where')} takes COLUMN=VALUE or COLUMN!=VALUE, not {text!r}")
        conditions.setdefault((folded(match[1]), match[2]), []).append(match[3])
    return conditions


def _comparable(value: object) -> str:
    """As written, but that pandas' 1.0 is 1, and R's TRUE is JavaScript's true."""
    text = re.sub(r"^(-?\d+)\.0+$", r"\1", unicodedata.normalize("NFC", text_of(to_cell(value))))
    return text.lower() if text.lower() in ("true", "false") else text
