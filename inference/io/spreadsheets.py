"""Tables on disk: CSV for programs, and xlsx for people."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE


def write_tables(folder: Path, workbook: str, tables: Mapping[str, pd.DataFrame]) -> None:
    """Each table as NAME.csv, and all as the sheets of one workbook.

    A spreadsheet reads `+1` or `-DOUBLE` in a CSV as a formula; in the workbook they are text.
    """
    with pd.ExcelWriter(folder / f"{workbook}.xlsx", engine="openpyxl") as writer:
        for name, table in tables.items():
            flat = table.reset_index() if any(table.index.names) else table
            flat.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
            printable = flat.replace(ILLEGAL_CHARACTERS_RE, "\N{REPLACEMENT CHARACTER}", regex=True)
            printable.to_excel(writer, sheet_name=name, index=False, freeze_panes=(1, 0))
            for row in writer.sheets[name].iter_rows():
                for cell in row:
                    if isinstance(cell.value, str):
                        cell.data_type, cell.number_format = "s", "@"
