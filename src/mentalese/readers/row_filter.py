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
from mentalese.readers.typed_columns import NO_LABEL, normal_form

Where = Mapping[str, object] | str | Iterable[str]


def keep_rows(table: Table, where: Where) -> None:
    """Keep the rows that meet every column's condition. Values for one column are alternatives."""
    kept, described = np.ones(len(table.rows), dtype=bool), []
    for (name, sign), values in _conditions(where).items():
        column = table.column(table.require(name))
        cells, wanted = list(map(_comparable, column.texts)), list(map(_comparable, values))
        if "" in wanted and not table.as_written:  # R and jsPsych leave no cell empty
            cells = ["" if c in (*NO_LABEL, "null") and c not in wanted else c for c in cells]
        if absent := [value for value in wanted if value not in cells and (value or sign == "=")]:
            found = f"{table.name}: the column {column.name!r} holds {listed(column.texts)}"
            if sign == "=":
                raise DataError(f"{found}, but never {absent[0]!r}; correct {option('where')}")
            table.warnings.append(f"{found}, but never {absent[0]!r}; check {option('where')}")
        alike = set(map(normal_form, wanted)) - {""}
        if near := [cell for cell in cells if cell not in wanted and normal_form(cell) in alike]:
            table.warnings.append(f"{table.name}: {listed(near)} does not match {listed(wanted)}")
        kept &= np.array([(cell in wanted) == (sign == "=") for cell in cells])[column.codes]
        described.append(f"{column.name} {sign} {listed(wanted)}")
    if not kept.any():
        raise DataError(f"{table.name} has no row with {' and '.join(described)}")
    table.notes.append(f"Kept {kept.sum():,} of {len(kept):,} rows: {' and '.join(described)}.")
    if table.unit == "file":
        files = table.rows.index.str.replace(r", \w+ \d+$", "", regex=True)
        if lost := sorted(set(files) - set(files[kept])):
            table.warnings.append(f"{option('where')} keeps no row of {listed(lost)}")
    table.rows = table.rows[kept]


def _conditions(where: Any) -> dict[tuple[str, str], list[object]]:
    if isinstance(where, Mapping):
        return {(str(k), "="): list(v) if is_list_like(v) else [v] for k, v in where.items()}
    conditions: dict[tuple[str, str], list[object]] = {}
    for text in where if is_list_like(where) else [where]:
        if not (match := re.fullmatch("(?s)(.+?)(!?=)=?(.*)", str(text))):
            raise DataError(f"{option('where')} takes COLUMN=VALUE or COLUMN!=VALUE, not {text!r}")
        conditions.setdefault((folded(match[1]), match[2]), []).append(match[3])
    return conditions


def _comparable(value: object) -> str:
    """As written, but that pandas' 1.0 is 1, and R's TRUE is JavaScript's true."""
    text = re.sub(r"^(-?\d+)\.0+$", r"\1", unicodedata.normalize("NFC", text_of(to_cell(value))))
    return text.lower() if text.lower() in ("true", "false") else text
