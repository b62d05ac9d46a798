"""Whatever `read` is given, as a table."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mentalese.flags import option, with_flag
from mentalese.grammar.errors import DataError, quoted
from mentalese.grammar.limits import MAX_TRIALS
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.readers.file_formats import open_table
from mentalese.readers.grid import Expected
from mentalese.readers.table import Table, check_rows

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
        return _frame(source.to_frame("sequence"), "Series")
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
        why = with_flag(cause)
        raise DataError(f"{quoted(text)} is neither a file nor sequences: {why}") from None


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
    rows = pd.Series(items, index=range(1, len(items) + 1), dtype=object).to_frame()
    return Table("sequences", [], rows, "item", typed=True)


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


def _frame(frame: pd.DataFrame, name: str) -> Table:
    if frame.empty:
        raise DataError(f"the {name} is empty")
    return Table(name, [str(column).strip() for column in frame.columns], frame, "index")
