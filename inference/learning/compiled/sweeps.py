"""The steps of a chain: a move at each temperature, and then a swap between two of them."""

from __future__ import annotations

import math
from typing import NamedTuple

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.compiled import in_place, signed
from mentalese.inference.learning.compiled.early_stopping import (
    Score,
    Scorebook,
    height,
    is_settled,
    recent_score,
    score,
)
from mentalese.inference.learning.compiled.equal_values import EqualValues
from mentalese.inference.learning.compiled.machine import Machine
from mentalese.inference.learning.compiled.memo import count_work
from mentalese.inference.learning.compiled.moves import (
    NO_PROGRAM,
    Edit,
    Generator,
    Mixture,
    delete,
    exchange,
    insert,
    regenerate,
    splice,
    uniform,
)
from mentalese.inference.learning.compiled.rule_table import RuleTable, subtree_end
from mentalese.inference.learning.compiled.structs import Codes, Record, Records
from mentalese.inference.learning.compiled.visits import Visits, is_full, tally_of

_NOT_LOOKED_UP = -1


class Counts(Record):
    batch: int  # the one under way
    step: int  # within it
    moves: int
    swaps: int


class Ladder(NamedTuple):
    """The program at temperature 1 / `powers[i]` is row `rows[i]` of `codes` and of `states`.

    The last of `rows` is spare, and holds proposals. `pending` is a stack for drawing them.
    """

    powers: Floats
    rows: Ints
    codes: Codes
    states: Records[Score]
    pending: Ints
    rng: Generator
    counts: Counts


@in_place
def sweep(
    table: RuleTable,
    equals: EqualValues,
    mixture: Mixture,
    machine: Machine,
    book: Scorebook,
    ladder: Ladder,
    visits: Visits,
    batches: Ints,
    draws: Floats,
) -> None:
    """Take each batch of steps, and write the score and size after it in a row of `draws`.

    It returns early if the memo or the visits need room; `ladder.counts` says how far it got.
    """
    powers, rows, codes, states, pending, rng, counts = ladder
    mailbox, spare, tally = machine.memo.mailbox, len(powers), _NOT_LOOKED_UP
    while counts.batch < len(batches):
        if counts.step == batches[counts.batch]:
            cold = states[rows[0]]
            draws[counts.batch, 0] = cold.log_prior + cold.log_likelihood
            draws[counts.batch, 1] = cold.length
            counts.batch, counts.step = counts.batch + 1, 0
            continue
        if mailbox.crowded or is_full(visits, codes.shape[1]):
            return

        for rung in range(len(powers)):
            count_work(mailbox)
            state, old, new = states[rows[rung]], codes[rows[rung]], codes[rows[spare]]
            size, power = signed(state.length), powers[rung]
            at = int(uniform(rng) * size)
            end = subtree_end(table.rules, old, at)
            edit = Edit(old, at, end, new, len(new) - (size - end))
            kind = uniform(rng)
            if kind < mixture.edits / 2:
                stop, correction = insert(table, edit, pending, rng)
            elif kind < mixture.edits:
                stop, correction = delete(table, edit, rng)
            elif kind < mixture.edits + mixture.equal_values:
                stop, correction = exchange(table.rules, equals, edit, rng)
            else:
                stop, correction = regenerate(table, edit, pending, rng)
            if stop == NO_PROGRAM:
                continue
            new_size = size - end + stop
            key = splice(edit, stop, new_size)
            if key == (state.low, state.high):
                continue

            # The uniform number is drawn first, so that scoring can stop once it is out of reach.
            slack = math.log((1 - uniform(rng)) * new_size / size) - correction
            floor = height(state, power) + slack
            found = recent_score(book, key)
            if (found.low, found.high) != key or not is_settled(book, found, floor, power):
                score(machine, book, new, new_size, key, floor, power)
            if found.complete and height(found, power) >= floor:
                rows[rung], rows[spare] = rows[spare], rows[rung]
                states[rows[rung]] = found
                if rung == 0:
                    counts.moves += 1
                    tally = _NOT_LOOKED_UP

        if len(powers) > 1:
            rung = int(uniform(rng) * (len(powers) - 1))
            difference = states[rows[rung + 1]].log_likelihood - states[rows[rung]].log_likelihood
            if math.log(1 - uniform(rng)) <= (powers[rung] - powers[rung + 1]) * difference:
                rows[rung], rows[rung + 1] = rows[rung + 1], rows[rung]
                counts.swaps += 1
                if rung == 0:
                    tally = _NOT_LOOKED_UP

        if tally == _NOT_LOOKED_UP:
            tally = tally_of(visits, states[rows[0]], codes[rows[0]])
        visits.tallies[tally, 1] += 1
        counts.step += 1
