"""Tables on disk: CSV for programs, and xlsx for people."""

from __future__ import annotations

import io
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from mentalese.grammar.errors import warn
from mentalese.grammar.printable import printable
from mentalese.inference.io.folders import write_file

_SHEET_ROWS = 1_048_576


def write_tables(folder: Path, workbook: str, tables: Mapping[str, pd.DataFrame]) -> None:
    """Each table as NAME.csv, and all as the sheets of one workbook.

    A spreadsheet reads `+1` or `-DOUBLE` in a CSV as a formula; in the workbook they are text.
    """
    sheets = {}
    for name, table in tables.items():
        flat = table.reset_index() if any(table.index.names) else table
        text = flat.to_csv(index=False, lineterminator="\n")
        write_file(folder / f"{name}.csv", printable(text).encode())
        if len(flat) >= _SHEET_ROWS:
            note = f"The {len(flat):,} rows are too many for a sheet, and are only in {name}.csv."
            warn(note)
            flat = pd.DataFrame({"note": [note]})
        sheets[name] = flat
    write_file(folder / f"{workbook}.xlsx", _workbook(sheets))


def _workbook(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as writer:
        for name, table in sheets.items():
            shown = table.map(_cell).rename(columns=_cell)
            shown.to_excel(writer, sheet_name=name, index=False, freeze_panes=(1, 0))
            for row in writer.sheets[name].iter_rows():
                for cell in row:
                    if isinstance(cell.value, str):
                        cell.data_type, cell.number_format = "s", "@"
    return content.getvalue()


def _cell(value: object) -> object:
    return printable(value) if isinstance(value, str) else value
