"""A sequence language: points, atoms, kinds of repetition and costs."""

from __future__ import annotations

import html
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import tomli_w

from mentalese.grammar.errors import LanguageError, whole_number
from mentalese.grammar.limits import MAX_POINTS
from mentalese.grammar.productions import Production, Productions, Theta
from mentalese.grammar.sequences import language_spec as spec
from mentalese.grammar.sequences.parser import parse
from mentalese.grammar.sequences.points import PointsLike, Start, check_start, to_points
from mentalese.grammar.sequences.program import REPETITIONS, Atom, Costs, Program

if TYPE_CHECKING:
    from mentalese.grammar.forest import ProgramSet

FORMAT = 1


class Language:
    """An immutable language of sequences. `mentalese.language` reads one from a name or a file.

    An atom is a function of the point (taken modulo `points`), a list of where each point
    goes, or a dict with one of `rotate`, `reflect` and `table`, and optionally `family`:

        hexagon = Language(6, {"+0": lambda x: x, "+1": {"rotate": 1}, "M": {"reflect": 5}})
        hexagon.complexity("012345")
    """

    def __init__(
        self,
        points: int,
        atoms: Mapping[str, Any],
        *,
        repetitions: Sequence[str] = REPETITIONS,
        costs: Costs | Mapping[str, int] | None = None,
        name: str = "custom",
    ) -> None:
        self._name = spec.text("name", name)
        self._points = whole_number("points", points, 2, MAX_POINTS, LanguageError)
        self._atoms = spec.atoms(atoms, self._points)
        kinds = spec.names("repetitions", repetitions, REPETITIONS)
        self._repetitions = tuple(kind for kind in REPETITIONS if kind in kinds)
        self._costs = spec.costs({} if costs is None else costs)

    @property
    def name(self) -> str:
        return self._name

    @property
    def points(self) -> int:
        return self._points

    @property
    def atoms(self) -> Mapping[str, Atom]:
        return MappingProxyType(self._atoms)

    @property
    def repetitions(self) -> tuple[str, ...]:
        return self._repetitions

    @property
    def costs(self) -> Costs:
        return self._costs

    @property
    def removable(self) -> tuple[str, ...]:
        """The productions that `without` takes: kinds of repetition, and atoms."""
        return (*self.repetitions, *self.atoms)

    @cached_property
    def productions(self) -> Productions:
        items = [
            Production("ATOMIC", "INST", "atomic"),
            Production("CONCAT", "INST", "concatenation"),
        ]
        if self.repetitions:
            items.append(Production("REP", "INST", "repetition"))
        items += [Production(kind, "REP", "kinds of repetition") for kind in self.repetitions]
        items += [Production(atom.name, "ATOM", atom.family) for atom in self.atoms.values()]
        return Productions(tuple(items))

    def parse(self, text: str) -> Program:
        """A program from either notation."""
        return Program(parse(text, self.atoms, self.repetitions), self.costs)

    def programs(
        self, sequence: PointsLike, *, start: Start = "first", length: int | None = None
    ) -> ProgramSet[Program]:
        """The programs that describe `sequence`, or that emit `length` points beginning with it."""
        # Imported here so that parsing and running a program do not load Numba.
        from mentalese.grammar.forest import ProgramSet
        from mentalese.grammar.sequences.forests import Demand, build_forest

        prefix = to_points(sequence, self.points)
        total = len(prefix) if length is None else length
        demand = Demand(prefix, total, check_start(start, self.points))
        return ProgramSet(build_forest(self, [demand]), self.productions, demand.describe())

    def complexity(self, sequence: PointsLike, *, start: Start = "first") -> int:
        """K: the least size of a program that describes `sequence`."""
        return self.programs(sequence, start=start).complexity

    def log_weight(
        self, sequence: PointsLike, theta: Theta = None, *, start: Start = "first"
    ) -> float:
        """log W: the summed weight of the programs that describe `sequence`."""
        return self.programs(sequence, start=start).log_weight(theta)

    def extend(self, atoms: Mapping[str, Any], *, name: str | None = None) -> Language:
        """A new language with `atoms` added."""
        both = {**self.atoms, **spec.table("atoms", atoms)}
        return self._derive(both, self.repetitions, name or f"{self.name}-extended")

    def without(self, productions: Iterable[str], *, name: str | None = None) -> Language:
        """A new language that lacks these atoms and kinds of repetition."""
        listed = [productions] if isinstance(productions, str) else list(productions)
        gone = spec.names("without", listed, self.removable)
        atoms = {key: atom for key, atom in self.atoms.items() if key not in gone}
        kinds = [kind for kind in self.repetitions if kind not in gone]
        return self._derive(atoms, kinds, name or f"{self.name}-pruned")

    def to_dict(self) -> dict[str, Any]:
        """The keys of a language file that needs no other."""
        return {
            "format": FORMAT,
            "name": self.name,
            "points": self.points,
            "repetitions": list(self.repetitions),
            "costs": dict(vars(self.costs)),
            "atoms": {name: _atom_keys(atom) for name, atom in self.atoms.items()},
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the language as a TOML file."""
        Path(path).write_text(tomli_w.dumps(self.to_dict()), encoding="utf-8")

    def _derive(self, atoms: Mapping[str, Any], kinds: Sequence[str], name: str) -> Language:
        return Language(self.points, atoms, repetitions=kinds, costs=self.costs, name=name)

    def _definition(self) -> tuple[object, ...]:
        return (tuple(self.atoms.values()), self.productions, self.costs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Language) and self._definition() == other._definition()

    def __hash__(self) -> int:
        return hash(self._definition())

    def __repr__(self) -> str:
        return f"<Language {self.name}: {self.points} points, {' '.join(self.removable)}>"

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{point}</th>" for point in range(self.points))
        rows = "".join(
            f"<tr><th><code>{html.escape(atom.name)}</code></th><td>{html.escape(atom.family)}</td>"
            + "".join(f"<td>{image}</td>" for image in atom.table)
            + "</tr>"
            for atom in self.atoms.values()
        )
        return (
            f"<p><b>{html.escape(self.name)}</b>: {self.points} points; "
            f"repetition: {', '.join(self.repetitions) or 'none'}</p>"
            f"<table><tr><th>atom</th><th>family</th>{head}</tr>{rows}</table>"
        )


def _atom_keys(atom: Atom) -> dict[str, Any]:
    points, shift = len(atom.table), atom.table[0]
    for shorthand, sign in (("rotate", 1), ("reflect", -1)):
        if all(image == (shift + sign * x) % points for x, image in enumerate(atom.table)):
            return {shorthand: shift, "family": atom.family}
    return {"table": list(atom.table), "family": atom.family}
