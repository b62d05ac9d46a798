"""What commands share in talking to the terminal."""

from __future__ import annotations

import shlex
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def show(table: pd.DataFrame) -> None:
    """Aligned for a person at a terminal, and CSV for anything else."""
    if sys.stdout.isatty():
        print(table.to_string(index=False, na_rep=""))
    else:
        table.to_csv(sys.stdout, index=False, lineterminator="\n")


told: set[str] = set()


def tell(*messages: str, label: str = "") -> None:
    """Say each once: a warning often comes back among the notes."""
    for message in messages:
        if message.rstrip(".") not in told:
            told.add(message.rstrip("."))
            print(label + message, file=sys.stderr)


def command_line() -> str:
    return shlex.join(["mentalese", *sys.argv[1:]])


def one_source(data: list[str]) -> str | list[str]:
    """One argument may hold several sequences; of several, each is a sequence or a path."""
    return data[0] if len(data) == 1 else data


def workers(scheduler: str | None) -> AbstractContextManager[None]:
    from mentalese.inference.parallel import cluster

    return nullcontext() if scheduler is None else cluster(scheduler)
