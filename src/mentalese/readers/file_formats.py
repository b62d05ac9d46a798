"""Delimited text and workbooks, as tables."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from mentalese.flags import option
from mentalese.grammar.errors import DataError, LimitError, MentaleseError, listed, quoted
from mentalese.readers.grid import HEAD_ROWS, Expected, Grid
from mentalese.readers.table import Cell, Number, Table, check_rows, folded, text_of, to_cell

ENCODING = "utf-8-sig"
MAX_BYTES = 2 * 10**9

_WORKBOOKS = (".xlsx", ".xlsm")
_UNREADABLE = (".xls", ".xlsb", ".ods", ".numbers", ".mat", ".sav", ".rds", ".json", ".gz", ".zip")
_DELIMITERS = "\t;,|"


def open_table(path: Path, expected: Expected, sheet: str | None, encoding: str) -> Table:
    """The table in a file."""
    suffix = path.suffix.lower()
    if suffix in _UNREADABLE:
        raise DataError(f"{path.name}: {suffix} files are not read; save it as .xlsx or .csv")
    if sheet is not None and suffix not in _WORKBOOKS:
        raise DataError(f"{path.name} is no .xlsx workbook; leave out {option('sheet')}")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise LimitError(f"{path.name} is larger than {MAX_BYTES // 10**9} GB, the limit")
        content = path.read_bytes()
    except OSError as cause:
        raise DataError(f"cannot read {path}: {cause.strerror}") from None
    if suffix in _WORKBOOKS:
        return _workbook(path.name, content, expected, sheet)
    try:
        return _delimited(path.name, content, expected, encoding)
    except UnicodeError as cause:
        raise DataError(
            f"{path.name} is not text in the encoding {encoding} ({cause}); save it as CSV UTF-8, "
            f"or name its encoding, such as cp1252 or utf-16, with {option('encoding')}"
        ) from None


def _delimited(name: str, content: bytes, expected: Expected, encoding: str) -> Table:
    check_rows(name, max(content.count(b"\n"), content.count(b"\r")) - 1)
    try:
        lines = io.TextIOWrapper(io.BytesIO(content), encoding=encoding)
    except LookupError:
        raise DataError(f"unknown encoding {encoding!r}") from None
    head = list(itertools.islice(lines, 2 * HEAD_ROWS))
    delimiter = _delimiter(name, head, expected)
    grid = Grid(name, _records(name, itertools.chain(head, lines), delimiter, whole=True))
    table = grid.table(expected)
    _refuse_swallowed_rows(grid, table, delimiter, expected)
    return table


def _records(name: str, lines: Iterable[str], delimiter: str, whole: bool) -> Iterator[list[str]]:
    # The blank line added at the end is a row of its own unless a quotation mark is still open.
    lines = itertools.chain(lines, ["\n"])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    number, row = 0, []
    try:
        for row in reader:
            number += 1
            yield row
    except csv.Error as cause:
        if whole:
            raise LimitError(
                f"{name}, row {number + 1}: {cause}; a quotation mark may never be closed"
            ) from None
    if row and whole:
        raise DataError(f"{name}, row {number}: a quotation mark opens here and is never closed")


def _delimiter(name: str, head: list[str], expected: Expected) -> str:
    """The delimiter that brings out a header, or else the one that splits the most rows."""
    grids = {mark: Grid(name, _records(name, head, mark, False)) for mark in f"{_DELIMITERS} "}

    def rank(mark: str) -> tuple[int, int]:
        splits = -1 if expected.data(mark) else sum(mark in line for line in head)
        return grids[mark].header(expected)[0], splits

    best = max(_DELIMITERS, key=rank)
    score, header = grids[" "].header(expected)
    if score and not rank(best)[0] and len(set(grids[" "].widths[header:])) == 1:
        return " "
    return best


def _refuse_swallowed_rows(grid: Grid, table: Table, delimiter: str, expected: Expected) -> None:
    """Two stray quotation marks make one cell of all the rows between them."""
    for cell in [cell for cell in grid.cells if "\n" in cell]:
        for line in cell.split("\n")[1:]:
            parts = line.split(delimiter)
            if len(parts) == len(table.names) > 1 and any(map(expected.data, parts)):
                raise DataError(
                    f"{table.name}: the line {quoted(line)} looks like a row, but lies inside "
                    f"the quoted cell {quoted(cell, 30)}; remove the stray quotation marks"
                )


def _workbook(name: str, content: bytes, expected: Expected, sheet: str | None) -> Table:
    import openpyxl  # a fifth of a second that text files need not pay

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it skips
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            with closing(book):
                page = _choose_sheet(name, book.worksheets, sheet, expected)
                grid = Grid(name, _sheet_rows(page, cache(lambda: _formulas(content, page.title))))
    except MentaleseError:
        raise
    except Exception as cause:  # a damaged workbook raises whatever its zip or XML reader does
        raise DataError(f"{name} is not readable as an .xlsx workbook: {cause}") from None
    table = grid.table(expected)
    if len(book.worksheets) > 1:
        others = listed([other.title for other in book.worksheets if other is not page])
        table.notes.append(f"Read from the sheet {quoted(page.title)}, and not from {others}.")
    return table


def _choose_sheet(name: str, pages: list[Any], sheet: str | None, expected: Expected) -> Any:
    if sheet is not None:
        for page in pages:
            if folded(page.title) == folded(str(sheet)):
                return page
        titles = listed([page.title for page in pages])
        raise DataError(f"{name} has no sheet named {sheet!r}; its sheets are {titles}")
    heads = [(page, _head(page)) for page in pages]
    chosen = [
        page
        for page, head in heads
        if any(expected.header(row) or any(map(expected.data, row)) for row in head)
    ] or [page for page, head in heads if head]
    if len(chosen) > 1:
        titles = listed([page.title for page in chosen])
        raise DataError(f"{name} has the sheets {titles}; choose one with {option('sheet')}")
    return (chosen or pages)[0]


def _head(page: Any) -> list[list[str]]:
    rows = ([text_of(cell) for cell in row] for row in _sheet_rows(page, dict))
    return list(itertools.islice(filter(any, rows), HEAD_ROWS))


def _sheet_rows(page: Any, formulas: Callable[[], dict[str, str]]) -> Iterator[list[Cell]]:
    page.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    for row in page.iter_rows():
        yield [_shown(cell, formulas) for cell in row]


def _formulas(content: bytes, sheet: str) -> dict[str, str]:
    import openpyxl

    with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True)) as book:
        page = book[sheet]
        page.reset_dimensions()
        cells = (cell for row in page.iter_rows() for cell in row)
        return {cell.coordinate: str(cell.value) for cell in cells if cell.data_type == "f"}


def _shown(cell: Any, formulas: Callable[[], dict[str, str]]) -> Cell:
    """A cell's value, with the leading zeros that a format such as 00000000 shows."""
    if cell.value is None:
        # A formula that was never worked out has no value; its text keeps it from passing as empty.
        unworked = cell.data_type == "n" and hasattr(cell, "coordinate")
        return formulas().get(cell.coordinate, "") if unworked else ""
    value = to_cell(cell.value)
    if isinstance(value, Number) and re.fullmatch("00+", cell.number_format):
        return Number(value.text.zfill(len(cell.number_format)))
    return value
