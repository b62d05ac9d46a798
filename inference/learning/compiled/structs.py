"""Records with named fields, which both Python and compiled code can change in place."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from functools import cache
from typing import Annotated, Protocol, TypeVar, cast, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

RecordType = TypeVar("RecordType", bound="Record")

Int16 = Annotated[int, np.int16]
Int32 = Annotated[int, np.int32]

Codes = NDArray[np.uint32]
"""Programs as the numbers of their rules, parents first."""


class Record:
    """A subclass lists its fields and their types. `blank` makes the records."""


class Records(Protocol[RecordType]):
    """An array of records."""

    def __getitem__(self, at: int) -> RecordType: ...

    def __setitem__(self, at: int, record: RecordType) -> None: ...

    def __len__(self) -> int: ...


@cache
def layout(kind: type) -> np.dtype[np.void]:
    hints = get_type_hints(kind, include_extras=True).items()
    fields = [(name, get_args(hint)[-1] if get_args(hint) else hint) for name, hint in hints]
    return np.dtype((np.record, np.dtype(fields, align=True)), align=True)


def blank(kind: type[RecordType], count: int) -> Records[RecordType]:
    """Records whose fields are all zero."""
    return cast(Records[RecordType], np.zeros(count, layout(cast(type, kind))))


def filled(kind: type[RecordType], **columns: object) -> Records[RecordType]:
    """Records made from columns of equal length. A field with no column is zero."""
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    records = np.zeros(max(map(len, arrays.values())), layout(cast(type, kind)))
    for name, column in arrays.items():
        records[name] = column
    return cast(Records[RecordType], records)


def as_text(code: Codes) -> str:
    """With a character for each rule, as the rest of the package keeps programs."""
    return code.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def as_rows(codes: Sequence[str]) -> Codes:
    """The reverse of `as_text` for several programs, padded with zeros to the longest."""
    return np.array(codes, np.str_).view(np.uint32).reshape(len(codes), -1)


def column(records: Records[RecordType], name: str) -> NDArray[np.generic]:
    """One field of all the records, in the same memory."""
    return cast(NDArray[np.void], records)[name]


def shared(record: RecordType) -> RecordType:
    """The same record through ctypes, whose fields Python reaches twenty times sooner."""
    array = cast(NDArray[np.void], cast(np.void, record).base)
    return cast(RecordType, _structure(array.dtype).from_buffer(array.data))


@cache
def _structure(fields: np.dtype[np.void]) -> type[ctypes.Structure]:
    members = [(name, np.ctypeslib.as_ctypes_type(fields[name])) for name in fields.names or ()]
    return type("Shared", (ctypes.Structure,), {"_fields_": members})
