"""The three likelihoods of a sequence language: joint, conditional and next-point."""

from __future__ import annotations

import numpy as np

from mentalese.grammar.arrays import Ints
from mentalese.grammar.errors import DataError, whole_number
from mentalese.grammar.forest import EMPTY, Forest
from mentalese.grammar.sequences.forests import Demand, build_forest, no_program
from mentalese.grammar.sequences.language import Language
from mentalese.grammar.sequences.points import Start, to_points
from mentalese.model.data.on_points import Clicks, Sequences, starts_of
from mentalese.model.likelihoods.frames import frames_needed, in_frame, indistinguishable
from mentalese.model.observations import Observations
from mentalese.model.priors.parameter_space import Space


def whole_sequences(
    data: Sequences, language: Language, likelihood: str, start: Start, by: str | None
) -> Observations:
    """`joint`: W(x). `conditional`: W(x) over W of all that share its length and first point."""
    table = data.distinct(by)
    sequences = [to_points(text, language.points) for text in table["sequence"]]
    starts = starts_of(table, start, language.points)
    demands = [Demand(x, len(x), origin) for x, origin in zip(sequences, starts, strict=True)]
    conditional = likelihood == "conditional"
    if conditional:
        demands += [demand._replace(prefix=demand.prefix[:1]) for demand in demands]
    forest, positions = _shared_forest(language, demands, len(table))
    explains, given = np.split(positions[:, None], [len(table)])
    return Observations(
        likelihood=likelihood,
        table=table,
        space=_space(language, normalised=conditional),
        forest=forest,
        explains=explains,
        given=given if conditional else None,
        normalised=conditional,
    )


def next_points(data: Clicks, language: Language, start: Start, by: str | None) -> Observations:
    """`next-point`: W(prefix and response) / W(prefix) at the horizon, mixed with a lapse."""
    table = data.distinct(by)
    notes = []
    if left_out := table["count"][table["prefix"] == ""].sum():
        notes.append(f"{left_out:,} clicks have no prefix, so no start point, and were left out.")
        table = table[table["prefix"] != ""].reset_index(drop=True)
    if table.empty:
        raise DataError(f"{data.name}: no click has a prefix")
    space, frames = _space(language, normalised=True), [tuple(range(language.points))]
    if data.pooled:
        ties, frames = indistinguishable(language), frames_needed(language)
        space = space.tie(ties)
        tied = "; ".join(" = ".join(group) for group in ties) or "no atoms"
        averaged = f", and each click is averaged over {len(frames)} frames" * (len(frames) > 1)
        notes.append(f"The data is pooled over frames, so these are tied: {tied}{averaged}.")

    starts = starts_of(table, start, language.points)
    given, explains = [], []
    columns = (table["prefix"], table["response"], table["length"], starts)
    for text, response, length, origin in zip(*columns, strict=True):
        prefix = to_points(text, language.points)
        whole_number(f"the response after {text}", response, 0, language.points - 1, DataError)
        if len(prefix) >= length:
            raise DataError(f"the prefix {text} leaves no next point within the horizon {length}")
        given += [in_frame(frame, prefix, length, origin) for frame in frames]
        explains += [in_frame(frame, (*prefix, response), length, origin) for frame in frames]
    forest, positions = _shared_forest(language, given + explains, len(given))
    denominators, numerators = positions.reshape(2, len(table), len(frames))
    return Observations(
        likelihood="next-point",
        table=table,
        space=space,
        forest=forest,
        explains=numerators,
        given=denominators,
        guess=1 / language.points,
        notes=tuple(notes),
    )


def _shared_forest(language: Language, demands: list[Demand], needed: int) -> tuple[Forest, Ints]:
    """A root for each distinct demand, and each demand's. The first `needed` must be met."""
    root_of: dict[Demand, int] = {}
    positions = np.array([root_of.setdefault(demand, len(root_of)) for demand in demands])
    forest = build_forest(language, list(root_of))
    for unmet in np.flatnonzero(forest.roots[positions[:needed]] == EMPTY):
        raise no_program(language, demands[unmet])
    return forest, positions


def _space(language: Language, *, normalised: bool) -> Space:
    # Every program uses ATOMIC once more than CONCAT, so a ratio of totals sees only their product.
    index = language.productions.index
    mirror = (index("ATOMIC"), index("CONCAT")) if normalised else None
    return Space(language.productions, mirror=mirror)
