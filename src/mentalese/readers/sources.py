"""Whatever `read` is given, as a table."""

import glob
import itertools
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mentalese.flags import option, with_flag
from mentalese.grammar.errors import DataError, listed, quoted
from mentalese.grammar.limits import MAX_TRIALS
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.readers.file_formats import SUFFIXES, open_table
from mentalese.readers.grid import Expected
from mentalese.readers.table import Table, check_rows, folded

_FILE_NAME = re.compile(r"[/\\]|\.[A-Za-z]\w{1,6}$")


def to_table(
    source: Any, alphabet: Alphabet, expected: Expected, sheet: str | None, encoding: str
) -> Table:
    if isinstance(source, Iterable) and not isinstance(source, Collection):
        source = list(itertools.islice(source, MAX_TRIALS + 1))
    if isinstance(source, str | os.PathLike):
        if os.path.isfile(path := os.path.expanduser(source)):
            return open_table(Path(path), expected, sheet, encoding)
        is_path = os.path.isdir(path) or _names_files(source, alphabet)
        source = [Path(path)] if is_path else _typed_out(str(source), alphabet)
    if isinstance(source, list | tuple) and any(_names_files(one, alphabet) for one in source[:2]):
        return _files(source, expected, sheet, encoding)
    if sheet is not None:
        raise DataError(f"only a workbook has sheets; leave out {option('sheet')}")
    if isinstance(source, Mapping | bytes) or not isinstance(source, Collection):
        raise DataError(
            "give the data as a path, a DataFrame, a list of sequences or text, "
            f"not as {type(source).__name__}"
        )
    if isinstance(source, np.ndarray) and source.ndim not in (1, 2):
        raise DataError(f"an array needs a row for each sequence, not the shape {source.shape}")
    check_rows("the data", len(source))
    if isinstance(source, pd.Series):
        return _frame(source.to_frame("sequence"), "Series")
    if isinstance(source, pd.DataFrame):
        return _data_frame(source, alphabet)
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return _frame(pd.DataFrame(source), "array")
    return _listed(list(source))


def _names_files(item: object, alphabet: Alphabet) -> bool:
    if isinstance(item, str) and item.strip() and not alphabet.reads(item):
        path = os.path.expanduser(item)
        return os.path.exists(path) or any(glob.iglob(path, recursive=True))
    return isinstance(item, os.PathLike)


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


def _listed(items: list[Any]) -> Table:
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
    if levels := [one for one in frame.index.names if one is not None and one not in frame.columns]:
        frame = frame.reset_index(levels).set_axis(frame.index)
    return _frame(frame.dropna(how="all") if frame.shape[1] > 1 else frame, "DataFrame")


def _frame(frame: pd.DataFrame, name: str) -> Table:
    if frame.empty:
        raise DataError(f"the {name} is empty")
    return Table(name, [str(column).strip() for column in frame.columns], frame, "index")


def _files(sources: Iterable[Any], expected: Expected, sheet: str | None, encoding: str) -> Table:
    """Columns are matched by name. A file with no column of subjects is one, by its own name."""
    notes: list[str] = []
    paths = [path for source in sources for path in _files_in(source, notes)]
    folder = Path(os.path.commonpath([path.parent for path in paths]))
    parts, names, warnings = {}, dict[str, str](), []
    for path in paths:
        table, file = open_table(path, expected, sheet, encoding), path.relative_to(folder)
        subject = file.with_suffix("").as_posix()
        if subject in parts:
            raise DataError(f"{subject} would be read twice; choose the files, as with '*.csv'")
        own, rows = table.names or ["sequence"], table.rows.astype(object)
        if table.find("subject") is None:
            own, rows = [*own, "subject"], rows.assign(subject=subject)
        # Columns of one name, or of none, are told apart by their order.
        alike = list(map(folded, own))
        keys = [f"{name} {alike[:at].count(name)}" for at, name in enumerate(alike)]
        names |= dict(zip(keys, own, strict=True))
        places = [f"{file}, {table.unit} {at}" for at in rows.index]
        parts[subject] = rows.set_axis(keys, axis=1).set_axis(places)
        notes += [f"{file}: {note}" for note in table.notes]
        warnings += table.warnings
    rows = pd.concat(parts.values())[list(names)]
    return Table(folder.name, list(names.values()), rows, "file", notes=notes, warnings=warnings)


def _files_in(source: Any, notes: list[str]) -> list[Path]:
    """The file itself, or the files of data in a folder or among the matches of a glob."""
    path = os.path.expanduser(str(source))
    if os.path.isfile(path):
        return [Path(os.path.abspath(path))]
    pattern = os.path.join(glob.escape(path), "*") if os.path.isdir(path) else path
    found = sorted(Path(os.path.abspath(one)) for one in glob.glob(pattern, recursive=True))
    # Excel keeps a file named ~$... beside a workbook that is open.
    files = [one for one in found if one.suffix.lower() in SUFFIXES and one.name[:2] != "~$"]
    if not files:
        raise DataError(f"there is no file of data ({', '.join(SUFFIXES)}) at {source}")
    if others := sorted(one.name for one in set(found) - set(files)):
        notes.append(f"Not read: {listed(others)}.")
    return files
