"""The data of sequence languages. `mentalese.read` makes these from users' files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from mentalese.grammar.errors import DataError
from mentalese.grammar.limits import MAX_POINTS
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.grammar.sequences.points import (
    PointsLike,
    Start,
    check_length,
    check_start,
    to_points,
    to_text,
)
from mentalese.model.data.base import Data


@dataclass(frozen=True, eq=False, repr=False)
class OnPoints(Data):
    """Data of a sequence language. Its table holds points; `alphabet` has the user's symbols."""

    alphabet: tuple[str, ...] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alphabet is not None:
            object.__setattr__(self, "alphabet", Alphabet(self.alphabet).symbols)


class Sequences(OnPoints):
    """Whole sequences: `sequence`, one hexadecimal digit a point, and perhaps `start`."""

    required = ("sequence",)
    optional = numbers = ("start",)

    @classmethod
    def of(cls, sequences: Iterable[PointsLike], points: int = MAX_POINTS) -> Sequences:
        """From sequences such as `"0123"` or `(0, 1, 2, 3)`."""
        texts = [to_text(to_points(sequence, points)) for sequence in sequences]
        return cls(pd.DataFrame({"sequence": texts}, dtype=str))

    def __iter__(self) -> Iterator[str]:
        """Each trial's sequence, as text."""
        return iter(self.table["sequence"].repeat(self.table["count"]))


@dataclass(frozen=True, eq=False, repr=False)
class Clicks(OnPoints):
    """Guesses of the next point: `prefix` as text, `response`, and perhaps `length` and `start`.

    `length` is the horizon: how many points the person expects in all. `pooled` says that
    rotated and mirrored trials were pooled into one frame.
    """

    pooled: bool = False

    required = ("prefix", "response")
    optional = ("length", "start")
    numbers = ("response", "length", "start")

    def with_horizon(self, horizon: int | None = None) -> Clicks:
        """With a `length` column: its own, or `horizon`, or else the longest prefix plus one."""
        if "length" in self.table:
            if horizon is not None and (self.table["length"] != horizon).any():
                raise DataError(f"{self.name} has a length column; it cannot take another horizon")
            return self
        notes = self.notes
        if horizon is None:
            horizon = int(self.table["prefix"].str.len().max()) + 1
            notes += (f"No horizon was given, so it is {horizon}: the longest prefix plus one.",)
        return replace(self, table=self.table.assign(length=check_length(horizon)), notes=notes)


def starts_of(table: pd.DataFrame, start: Start, points: int) -> Sequence[Start]:
    """Each row's start convention: the table's own column, if it has one."""
    if "start" not in table:
        return [check_start(start, points)] * len(table)
    if start != "first":
        raise DataError(f"the data has a column of starts, so start cannot also be {start!r}")
    return [check_start(point, points) for point in table["start"].tolist()]
