"""Rotated and mirrored views of the points, for data that was pooled over them."""

from __future__ import annotations

from collections import Counter, defaultdict

from mentalese.grammar.sequences.forests import Demand
from mentalese.grammar.sequences.language import Language
from mentalese.grammar.sequences.points import Points, Start

Map = tuple[int, ...]


def all_frames(points: int) -> list[Map]:
    """Every distinct rotation and reflection, the identity first."""
    turns = ((sign, turn) for sign in (1, -1) for turn in range(points))
    return list(dict.fromkeys(tuple((s * x + t) % points for x in range(points)) for s, t in turns))


def indistinguishable(language: Language) -> list[list[str]]:
    """Groups of atoms that some change of frame turns into each other."""
    frames = all_frames(language.points)
    groups = defaultdict(list)
    for atom in language.atoms.values():
        groups[min(_seen_from(frame, atom.table) for frame in frames)].append(atom.name)
    return [names for names in groups.values() if len(names) > 1]


def frames_needed(language: Language) -> list[Map]:
    """One frame if the atoms look the same from all of them, once tied; otherwise all."""
    frames = all_frames(language.points)
    tables = Counter(atom.table for atom in language.atoms.values())
    alike = all(
        Counter(_seen_from(frame, table) for table in tables.elements()) == tables
        for frame in frames
    )
    return frames[:1] if alike else frames


def in_frame(frame: Map, prefix: Points, length: int, start: Start) -> Demand:
    moved = start if isinstance(start, str) else frame[start]
    return Demand(tuple([frame[point] for point in prefix]), length, moved)


def _seen_from(frame: Map, table: Map) -> Map:
    return tuple(frame[table[frame.index(point)]] for point in range(len(frame)))
