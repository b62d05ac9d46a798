"""The cells of a file before its header is known, and the table under that header."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mentalese.flags import AS_WRITTEN, option
from mentalese.grammar.arrays import Ints
from mentalese.grammar.errors import DataError, quoted
from mentalese.readers.table import Cell, Table, numbered, text_of

HEAD_ROWS = 100

_REMARKS = ("# ", "sep=")


@dataclass(frozen=True)
class Expected:
    """What the reader is looking for."""

    header: Callable[[list[str]], int]  # how many known names a row holds; 0 if it is no header
    data: Callable[[str], bool]  # whether a cell holds an observation
    sheet: str | None = None  # the sheet to read, where no option names a sheet or an encoding


def _counts_up(texts: list[str], least: int) -> bool:
    """Whether they are the numbers from 0 or from 1, and at least so many."""
    runs = [[str(begin + at) for at in range(len(texts))] for begin in (0, 1)]
    return len(texts) >= least and texts in runs


class Grid:
    """The rows that are not empty, end to end, with each distinct cell kept once."""

    def __init__(self, name: str, rows: Iterable[Sequence[Cell]]) -> None:
        self.name = name
        lengths: list[int] = []

        def batches(remaining: Iterator[Sequence[Cell]]) -> Iterator[Iterable[Cell]]:
            # Batches keep the work on each row out of Python; small ones spare the collector.
            while batch := list(itertools.islice(remaining, 128)):
                lengths.extend(map(len, batch))
                yield itertools.chain.from_iterable(batch)

        flat = itertools.chain.from_iterable(batches(iter(rows)))
        self.cells, codes = numbered(itertools.chain([""], flat))  # so that an empty cell is 0
        self._codes = codes[1:]
        bounds = np.cumsum([0, *lengths])
        starts, ends = bounds[:-1], bounds[1:]
        self._filled = np.array([bool(text_of(cell)) for cell in self.cells])
        filled = np.concatenate([[-1], np.flatnonzero(self._filled[self._codes])])
        widths = filled[np.searchsorted(filled, ends) - 1] + 1 - starts
        kept = np.flatnonzero(widths > 0)
        self.numbers, self._starts, self.widths = kept + 1, starts[kept], widths[kept]
        self._head = [self.row(at) for at in range(min(len(self), HEAD_ROWS))]

    def __len__(self) -> int:
        return len(self.numbers)

    def row(self, at: int) -> list[str]:
        codes = self._codes[self._starts[at] : self._starts[at] + self.widths[at]]
        return [text_of(self.cells[code]) for code in codes]

    def where(self, at: int) -> str:
        return f"{self.name}, row {self.numbers[at]}"

    def header(self, expected: Expected) -> tuple[int, int]:
        """The best score as a header among the first rows, and the row that has it."""

        def rank(at: int) -> tuple[int, bool]:
            # A title may mention a column's name, but is seldom as wide as the row below it.
            fits = self.widths[at] >= self.widths[min(at + 1, len(self) - 1)]
            return expected.header(self.row(at)), bool(fits)

        if not self._head:
            return 0, 0
        best = self._head[max(range(len(self._head)), key=rank)]
        return expected.header(best), self._head.index(best)

    def table(self, expected: Expected) -> Table:
        if not len(self):
            raise DataError(f"{self.name} is empty")
        score, header = self.header(expected)
        if not score:
            return self._without_header(expected)
        names = self.row(header)
        if header + 1 == len(self):
            raise DataError(f"{self.name} holds a header and no data")
        table = self._under(header)
        self._skip_title(table, header, expected)
        spills = self.widths[header + 1 :].max() > len(names)
        if spills and self._margin(header) == len(names) - 1:
            # Under a lone name, the commas in a row can only separate its points.
            table.names, table.rows = names[-1:], self._joined(header + 1)
        elif spills:
            at = header + int((self.widths[header:] > len(names)).argmax())
            raise DataError(
                f"{self.where(at)}: {self.widths[at]} cells stand under a header of {len(names)}; "
                "put a value that holds commas in double quotes, or name every column"
            )
        return table

    def _under(self, header: int) -> Table:
        names = self.row(header)
        return Table(self.name, names, self._columns(range(len(names)), header + 1))

    def _without_header(self, expected: Expected) -> Table:
        """Whole rows if the file begins with data, or else the likeliest names, to report."""
        head = self._head
        first = next((at for at, row in enumerate(head) if not row[0].startswith(_REMARKS)), 0)
        corner, *names = head[first]
        if corner in ("", "Unnamed: 0") and _counts_up(names, 2) and self._margin(first) == 0:
            return self._under(first)  # pandas' numbered columns, beside its index
        if not any(map(expected.data, head[first])):
            header = int(self.widths[:HEAD_ROWS].argmax())
            if any(map(expected.data, head[header])):
                header = max(header - 1, 0)
            if self.widths[header] > 1:
                return self._under(header)
        table = Table(self.name, [], self._joined(first))
        self._note_title(table, first)
        # The numbers of its columns or rows would pass for points.
        top, *rest = rows = [
            re.split("[,;]", text_of(row)) for row in table.rows.iloc[:HEAD_ROWS, 0]
        ]
        if rest and (_counts_up(top, 4) or top == ["0"]):
            table.warnings.append(
                f"{table.where(0)} is read as a sequence; if it numbers the columns, give "
                f"{option('point_columns', f'{top[0]}:{top[-1]}')}; {AS_WRITTEN}"
            )
        if _counts_up([row[0] for row in rows], 4):
            table.warnings.append(
                f"{self.name}: the first column is read as points; if it numbers the rows, add a "
                f"header; {AS_WRITTEN}"
            )
        return table

    def _skip_title(self, table: Table, header: int, expected: Expected) -> None:
        below = [expected.data(text) for text in self.row(header + 1)]
        for at in range(header):
            if any(below) and [expected.data(text) for text in self.row(at)] == below:
                raise DataError(
                    f"{self.where(at)}: this looks like data, but the header is in row "
                    f"{self.numbers[header]}; move the header above it, or delete the row"
                )
        self._note_title(table, header)

    def _note_title(self, table: Table, first: int) -> None:
        if first:
            title = quoted(" ".join(filter(None, self.row(0))))
            table.notes.append(f"The text above row {self.numbers[first]} is not data: {title}.")

    def _margin(self, first: int) -> int:
        """How many columns on the left are empty from the row `first` down."""
        return next(at for at in itertools.count() if self._filled[self._column(at, first)].any())

    def _column(self, at: int, first: int) -> Ints:
        inside = self.widths[first:] > at
        return np.where(inside, self._codes[self._starts[first:] + at * inside], 0)

    def _columns(self, which: Iterable[int], first: int) -> pd.DataFrame:
        cells = pd.CategoricalDtype(pd.Index(self.cells, dtype=object))
        found = [pd.Categorical.from_codes(self._column(at, first), dtype=cells) for at in which]
        return pd.DataFrame(dict(enumerate(found)), index=self.numbers[first:])

    def _joined(self, first: int) -> pd.DataFrame:
        """Each row as one cell, less the empty columns to the left of them all."""
        margin = self._margin(first)
        if self.widths[first:].max() == margin + 1:
            return self._columns([margin], first)
        texts = [text_of(cell) for cell in self.cells]
        # Cells that hold commas of their own must not melt into one sequence.
        mark = ";" if any("," in text for text in texts) else ","
        flat = np.array(texts, dtype=object)[self._codes].tolist()
        begins = (self._starts[first:] + margin).tolist()
        ends = (self._starts + self.widths)[first:].tolist()
        joined = [mark.join(flat[begin:end]) for begin, end in zip(begins, ends, strict=True)]
        return pd.DataFrame(joined, index=self.numbers[first:], dtype=object)
