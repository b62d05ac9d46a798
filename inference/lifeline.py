"""A pipe that closes when this process ends, however it ends, so that its workers can follow."""

from __future__ import annotations

import multiprocessing
import os
import threading
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection


def lifeline() -> dict[str, object]:
    """The options of `joblib.Parallel` that have each new worker end with this process."""
    reader, _ = _pipe()
    return {"initializer": _follow, "initargs": (reader,)}


@cache
def _pipe() -> tuple[Connection, Connection]:
    """Nothing is ever written to it. There is one, since joblib reuses workers of equal options."""
    return multiprocessing.Pipe(duplex=False)


def _follow(reader: Connection) -> None:
    def exit_once_closed() -> None:
        with suppress(EOFError, OSError):
            reader.recv_bytes()
        os._exit(1)

    threading.Thread(target=exit_once_closed, daemon=True).start()
