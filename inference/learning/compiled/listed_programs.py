"""Running every row of a table of programs. Each function returns early if the memo needs room."""

from __future__ import annotations

import math

import numpy as np

from mentalese.grammar.arrays import Ints
from mentalese.grammar.compiled import in_place
from mentalese.inference.learning.compiled.early_stopping import (
    Score,
    Scorebook,
    recent_score,
    score,
)
from mentalese.inference.learning.compiled.hashing import (
    EMPTY,
    Keyed,
    extended,
    fingerprint_of,
)
from mentalese.inference.learning.compiled.machine import Machine, load, run
from mentalese.inference.learning.compiled.rule_table import subtree_end
from mentalese.inference.learning.compiled.structs import Codes, Record, Records

UNMARKED = 0


class Progress(Record):
    row: int


class Marks(Keyed):
    """The key is of the subtree. `values` is half that of its nonterminal and its outputs."""

    values: np.uint64


@in_place
def mark_listed(
    machine: Machine, inputs: Ints, codes: Codes, marks: Records[Marks], progress: Progress
) -> None:
    while progress.row < len(codes) and not machine.memo.mailbox.crowded:
        code, marked = codes[progress.row], marks[progress.row]
        size = subtree_end(machine.rules, code, 0)
        marked.low, marked.high = fingerprint_of(code, 0, size)
        load(machine.rules, machine.nodes, code, size)
        values = extended(EMPTY, machine.rules[code[0]].nonterminal)
        for given in inputs:
            values = extended(values, run(machine, given, 0))
        marked.values = values[1]
        progress.row += 1


@in_place
def score_listed(
    machine: Machine, book: Scorebook, codes: Codes, scores: Records[Score], progress: Progress
) -> None:
    while progress.row < len(codes) and not machine.memo.mailbox.crowded:
        code = codes[progress.row]
        size = subtree_end(machine.rules, code, 0)
        key = fingerprint_of(code, 0, size)
        score(machine, book, code, size, key, -math.inf, 1.0)
        scores[progress.row] = recent_score(book, key)
        progress.row += 1
