"""What every kind of data has: a checked table, with counts and labels."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from mentalese.grammar.arrays import Flags
from mentalese.grammar.errors import DataError, LimitError, unknown
from mentalese.grammar.limits import MAX_TRIALS


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """A table with a row for an observation and its `count` (1 if the column is absent).

    Columns that the kind of data does not define are labels, held as text: `subject`, `group`,
    `pattern` or any other. `notes` say what a reader must know, and go into every report.
    """

    table: pd.DataFrame
    name: str = "data"
    notes: tuple[str, ...] = ()

    required: ClassVar[tuple[str, ...]]
    optional: ClassVar[tuple[str, ...]] = ()
    numbers: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        table = self.table.reset_index(drop=True)
        for column in self.required:
            if column not in table:
                raise DataError(f"{self.name}: {unknown('column', column, map(str, table))}")
        if "count" not in table:
            table["count"] = 1
        for column in table:
            table[column] = self._checked(column, table[column])
        trials = table["count"].to_numpy().sum(dtype=float)
        if trials == 0:
            raise DataError(f"{self.name} holds no observations")
        if trials > MAX_TRIALS:
            raise LimitError(f"{self.name} holds more than {MAX_TRIALS:,} trials, the limit")
        object.__setattr__(self, "table", table)
        object.__setattr__(self, "notes", tuple(self.notes))

    def _checked(self, name: str, column: pd.Series) -> pd.Series:
        if name in ("count", *self.numbers):
            values = pd.to_numeric(column, errors="coerce")
            bad, wanted = ~(values.between(0, 2**53) & (values % 1 == 0)), "a whole number"
        elif name in self.required and not pd.api.types.is_string_dtype(column):
            values, bad, wanted = column, column.map(lambda v: not isinstance(v, str)), "text"
        else:
            values, bad, wanted = column, column.isna(), "a value"
        if bad.any():
            row = int(bad.to_numpy(dtype=bool, na_value=True).argmax())
            raise DataError(f"{self.name}, row {row + 1}: {name} needs {wanted}, not {column[row]}")
        return values.astype(np.int64 if name in ("count", *self.numbers) else str)

    def __len__(self) -> int:
        """The number of trials, counts included."""
        return int(self.table["count"].sum())

    @property
    def key(self) -> list[str]:
        """The columns that say what was observed."""
        return [name for name in (*self.required, *self.optional) if name in self.table]

    @property
    def labels(self) -> list[str]:
        """The columns that say whose observation it is, or under which condition."""
        return [name for name in self.table if name not in (*self.key, "count")]

    @property
    def checksum(self) -> str:
        """SHA-256 of the distinct observations and their counts; order and labels play no part."""
        text = self.distinct().to_csv(index=False, lineterminator="\n")
        return hashlib.sha256(text.encode()).hexdigest()

    def label(self, name: str) -> pd.Series:
        """A column of labels."""
        if name not in self.labels:
            have = ", ".join(self.labels) or "none"
            raise DataError(
                f"{self.name} has no column of labels named {name!r}; it has: {have} (another "
                "column of a file is kept if you name it as the subject or group column)"
            )
        return self.table[name]

    def distinct(self, by: str | None = None) -> pd.DataFrame:
        """Each distinct observation once, sorted, with its count; apart for each label of `by`."""
        columns = self.key if by is None else [str(self.label(by).name), *self.key]
        seen = self.table[self.table["count"] > 0]
        return seen.groupby(columns, as_index=False)["count"].sum()

    def subset(self, rows: Flags | pd.Series) -> Self:
        return replace(self, table=self.table[np.asarray(rows)])

    def split(self, by: str) -> dict[str, Self]:
        """The data of each label in the column `by`."""
        return {
            str(label): replace(self, table=rows, name=f"{self.name}, {by} {label}")
            for label, rows in self.table.groupby(self.label(by))
        }

    def settings(self) -> dict[str, Any]:
        """Everything but the table, as values that JSON holds."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "table"}

    @classmethod
    def restore(cls, table: pd.DataFrame, settings: dict[str, Any]) -> Self:
        return cls(table, **settings)

    def __repr__(self) -> str:
        heading = f"{type(self).__name__} {self.name!r}: {len(self):,} observations"
        return f"<{' '.join([f'{heading}.', *self.notes])}>"
