"""Whatever `read` is given, as a table."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mentalese.grammar.errors import DataError
from mentalese.grammar.limits import MAX_TRIALS
from mentalese.grammar.messages import option, quoted
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.readers.files import open_table
from mentalese.readers.grid import Expected
from mentalese.readers.table import Cells, Table, check_rows, to_cell

_FILE_NAME = re.compile(r"[/\\]|\.[A-Za-z]\w{1,6}$")


def to_table(
    source: Any, alphabet: Alphabet, expected: Expected, sheet: str | None, encoding: str
) -> Table:
    if isinstance(source, str | os.PathLike):
        path = os.path.expanduser(source)
        if os.path.exists(path) or not isinstance(source, str):
            return open_table(Path(path), expected, sheet, encoding)
        source = _typed_out(source, alphabet)
    if sheet is not None:
        raise DataError(f"only a workbook has sheets; leave out {option('sheet')}")
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise DataError(
            "give the data as a path, a DataFrame, a list of sequences or text, "
            f"not as {type(source).__name__}"
        )
    if isinstance(source, Sized) and getattr(source, "ndim", None) != 0:
        check_rows("the data", len(source))
    if isinstance(source, pd.Series):
        return _frame(source.to_frame("sequence").rename_axis([None] * source.index.nlevels))
    if isinstance(source, pd.DataFrame):
        return _data_frame(source, alphabet)
    if isinstance(source, np.ndarray) and source.ndim != 1:
        if source.ndim != 2:
            raise DataError(f"an array needs a row for each sequence, not the shape {source.shape}")
        return _frame(pd.DataFrame(source), "array")
    return _listed(source)


def _typed_out(text: str, alphabet: Alphabet) -> list[str]:
    breaks = "\n" if ";" in str(alphabet) else "[\n;]"
    lines = [line.strip() for line in re.split(breaks, text) if line.strip()]
    try:
        return [sequence for line in lines for sequence in _sequences_in(line, alphabet)]
    except DataError as cause:
        if _FILE_NAME.search(text):
            raise DataError(f"there is no file {quoted(text, 500)}") from None
        raise DataError(f"{quoted(text)} is neither a file nor sequences: {cause}") from None


def _sequences_in(line: str, alphabet: Alphabet) -> list[str]:
    """One sequence, or several of two points or more: `0 1 2` is one, and `01 23` two."""
    splits = [[part.strip(" ,") for part in line.split(mark)] for mark in (None, ",")]
    splits = [parts for parts in splits if not any(part in alphabet for part in parts)]
    for parts in ([line], *splits):
        if all(map(alphabet.reads, parts)):
            return parts
    for part in max(splits, key=len, default=[]):
        alphabet.digits(part)
    return [alphabet.digits(line)]


def _listed(source: Iterable[Any]) -> Table:
    items = list(itertools.islice(source, MAX_TRIALS + 1))
    check_rows("the data", len(items))
    if not items:
        raise DataError("no sequences were given")
    for at, item in enumerate(items):
        if not isinstance(item, str | tuple | list | range | np.ndarray):
            raise DataError(
                f"sequences, item {at + 1}: {item!r} is no sequence; write each as text or as a "
                "tuple, as in ['0123', (0, 1, 2, 3)], since a number loses its leading zeros"
            )
    return Table("sequences", [], lambda _: _distinct(items), lambda row: f"item {row + 1}", True)


def _data_frame(frame: pd.DataFrame, alphabet: Alphabet) -> Table:
    name = str(frame.columns[0]) if frame.shape[1] == 1 else ""
    if len(name) > 1 and alphabet.reads(name):
        raise DataError(
            f"DataFrame: the column's name {quoted(name)} is itself a sequence; if the file has "
            "no header, give its path instead, and otherwise rename the column"
        )
    index = frame.index
    levels = [level for level in index.names if level is not None and level not in frame.columns]
    if levels:
        frame = frame.reset_index(levels).set_axis(index)
    return _frame(frame.dropna(how="all") if frame.shape[1] > 1 else frame, "DataFrame")


def _frame(frame: pd.DataFrame, name: str = "Series") -> Table:
    if frame.empty:
        raise DataError(f"the {name} is empty")
    return Table(
        name,
        [str(column).strip() for column in frame.columns],
        lambda at: _column(frame.iloc[:, at]),
        lambda row: f"index {frame.index[row : row + 1].tolist()[0]}",
    )


def _column(column: pd.Series) -> Cells:
    if column.dtype == object:
        return _distinct(column.tolist())
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return [to_cell(value) for value in values.array], codes


def _distinct(values: list[Any]) -> Cells:
    def key(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            value = value.tolist()
        return tuple(value) if isinstance(value, list) else value

    seen: dict[Any, int] = {}
    try:
        codes = [seen.setdefault(key(value), len(seen)) for value in values]
    except TypeError as cause:
        raise DataError(f"a sequence must be text or a flat list of points: {cause}") from None
    return [to_cell(value) for value in seen], np.array(codes, dtype=np.int64)
