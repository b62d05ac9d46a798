"""The one way in for users' data."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TypeAlias

import pandas as pd

from mentalese.grammar.errors import DataError, warn, whole_number
from mentalese.grammar.limits import MAX_LENGTH
from mentalese.grammar.messages import option
from mentalese.grammar.sequences import language_file
from mentalese.grammar.sequences.alphabet import Alphabet, AlphabetLike
from mentalese.grammar.sequences.language_file import LanguageLike
from mentalese.grammar.sequences.points import PointsLike
from mentalese.model.data.on_points import Clicks, Sequences
from mentalese.readers.files import ENCODING
from mentalese.readers.grid import Expected
from mentalese.readers.layout import Wishes
from mentalese.readers.shapes import Reader
from mentalese.readers.sources import to_table
from mentalese.readers.table import unprotected

Source: TypeAlias = (
    str | os.PathLike[str] | pd.DataFrame | Iterable[PointsLike] | Sequences | Clicks
)


def read(
    source: Source,
    language: LanguageLike = "geo",
    *,
    alphabet: AlphabetLike = None,
    start_column: str | None = None,
    sequence_column: str | None = None,
    point_columns: str | Iterable[str | int] | None = None,
    subject_column: str | None = None,
    group_column: str | None = None,
    trial_column: str | None = None,
    position_column: str | None = None,
    response_column: str | None = None,
    prefix_column: str | None = None,
    count_column: str | None = None,
    length_column: str | None = None,
    sheet: str | None = None,
    encoding: str = ENCODING,
    pad_to: int | None = None,
    as_written: bool = False,
) -> Sequences | Clicks:
    """Data from a CSV, TSV, xlsx or text file, a DataFrame, a list, or sequences typed out.

    A table holds a sequence a row, a point a column or a click a row, which give `Sequences`; or
    prefixes and responses, which give `Clicks`. Columns with the standard names are found in any
    letter case. The `*_column` options name others, and `""` says that there is no such column.
    `point_columns` is a list, `"p1,p2,p3"` or `"p1:p8"`. `alphabet` gives the data's symbols in
    the order of the points.

    What may have been damaged is refused, or warned of, with its row and the cause. `pad_to=N`
    then restores dropped leading zeros, and `as_written=True` says that the data are right.
    """
    wishes = Wishes.of(
        point_columns,
        start=start_column,
        sequence=sequence_column,
        subject=subject_column,
        group=group_column,
        trial=trial_column,
        position=position_column,
        response=response_column,
        prefix=prefix_column,
        count=count_column,
        length=length_column,
    )
    if isinstance(source, Sequences | Clicks):
        others = {
            "alphabet": alphabet is not None,
            "point_columns": point_columns is not None,
            "sheet": sheet is not None,
            "encoding": encoding != ENCODING,
            "pad_to": pad_to is not None,
            "as_written": as_written,
        }
        given = [f"{role}_column" for role in wishes.named] + [k for k in others if others[k]]
        if given:
            raise DataError(f"{source.name} has been read already; leave out {option(given[0])}")
        return source
    symbols = Alphabet(alphabet, language_file.language(language).points)
    if pad_to is not None:
        pad_to = whole_number(option("pad_to"), pad_to, 1, MAX_LENGTH, DataError)
    expected = Expected(wishes.score, lambda text: symbols.reads(unprotected(text)))
    table = to_table(source, symbols, expected, sheet, encoding)
    if not symbols.is_default:
        table.notes.append(f"The alphabet {symbols} stands for the points 0 to {len(symbols) - 1}.")
    if as_written:
        table.notes.append("Read as written, on request, with no check for lost digits or clicks.")
    layout = wishes.layout(table)
    frame = Reader(table, layout, symbols, pad_to, as_written).frame()
    kind = Clicks if layout.shape == "next-point data" else Sequences
    notes = (*table.notes, *(f"{doubt}." for doubt in table.doubts))
    data = kind(frame, table.name, notes, alphabet=None if symbols.is_default else symbols.symbols)
    for doubt in table.doubts:
        warn(doubt)
    return data
