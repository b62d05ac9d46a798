"""Which shape a table has, and which column plays which part."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from mentalese.flags import option
from mentalese.grammar.errors import DataError, listed, quoted
from mentalese.grammar.sequences.points import check_length
from mentalese.readers.table import Table, folded

Shape = Literal["a sequence a row", "a point a column", "a click a row", "next-point data"]

LABELS = ("subject", "group", "pattern")

_NEEDED: dict[Shape, tuple[str, ...]] = {
    "a sequence a row": ("sequence",),
    "a point a column": (),
    "a click a row": ("position", "response"),
    "next-point data": ("prefix", "response"),
}
_EXTRAS = (*LABELS, "count", "length", "start")
_STANDARD = {"sequence", "trial", "position", "response", "prefix", *_EXTRAS}
_NUMBERED = re.compile(r"(|p|pt|point|pos|position|c|click|r|resp|response)[ _.]?([0-9]{1,3})")
_ENDS_IN_NUMBER = re.compile(r"(.*?)([0-9]{1,3})")
_LIKE_COUNT = ("counts", "n", "freq", "frequency")


@dataclass(frozen=True)
class Layout:
    shape: Shape
    roles: dict[str, int]
    points: list[int]


@dataclass(frozen=True)
class NamedColumns:
    """The columns that the user named, by role. An empty name says that there is none."""

    named: dict[str, str]
    points: list[str]

    def score(self, row: list[str]) -> int:
        """How many known names a row holds, if one of them names observations; otherwise 0."""
        names = set(map(folded, row)) - {""}
        keys = {folded(self.named.get(role, role)) for role in ("sequence", "response", "prefix")}
        keys |= {folded(end) for name in self.points for end in (name, *name.split(":"))}
        known = names & {*_STANDARD, *map(folded, self.named.values())}
        # Bare numbers are a header only beside a known name: otherwise they are a row of points.
        numbered = [stem for stem in _families(row) if stem or known]
        if names & keys or numbered:
            return len(names & keys | known) + len(numbered)
        return 0

    def layout(self, table: Table) -> Layout:
        roles = {role: table.require(name) for role, name in self.named.items() if name}
        points = [at for name in self.points for at in _span(table, name)]
        if not table.names:
            return Layout("a sequence a row", {"sequence": 0}, [])
        shape = self._shape(table, roles)
        if shape == "a point a column":
            points = points or _numbered_columns(table)
            check_length(len(points))
        elif shape == "a sequence a row" and len(table.names) == 1:
            roles.setdefault("sequence", 0)
        wanted = (*_NEEDED[shape], *_EXTRAS, *(["trial"] if shape == "a click a row" else []))
        if idle := [role for role in roles if role not in wanted]:
            raise DataError(
                f"{table.name} is read as {shape}: {_option(idle[0])} has no use; leave it out"
            )
        taken = [*points, *(at for role, at in roles.items() if role not in _EXTRAS)]
        for role in wanted:
            at = None if role in self.named or role == "start" else table.find(role)
            if at is not None and at not in taken:
                roles.setdefault(role, at)
            if role in _NEEDED[shape] and role not in roles:
                raise DataError(
                    f"{table.name}: {shape} needs a column of {role}s; name it with "
                    f"{_option(role)}; {table.contents()}"
                )
        if twice := [table.names[at] for at in taken if taken.count(at) > 1]:
            raise DataError(f"{table.name}: column {quoted(twice[0])} is named twice")
        self._report_unused(table, {*points, *roles.values()}, roles)
        return Layout(shape, roles, points)

    def _shape(self, table: Table, named: dict[str, int]) -> Shape:
        def has(role: str) -> bool:
            return role in named or (role not in self.named and table.find(role) is not None)

        if self.points:
            return "a point a column"
        if "sequence" in named:
            return "a sequence a row"
        if "position" in named and "prefix" not in named:
            return "a click a row"
        clicks: Shape = "next-point data" if has("prefix") else "a click a row"
        if "prefix" in named or "response" in named:
            return clicks
        found: dict[Shape, str] = {}
        if has("sequence"):
            found["a sequence a row"] = "sequence"
        if has("response"):
            found[clicks] = "response"
        if numbered := _families(table.names):
            found["a point a column"] = table.names[next(iter(numbered.values()))[0][1]]
        ways = (
            f"name the column of whole sequences with {_option('sequence')}, the column of single "
            f"clicks with {_option('response')}, or a column for each point with "
            f"{option('point_columns')}"
        )
        if len(found) > 1:
            both = " or in ".join(map(quoted, found.values()))
            raise DataError(f"{table.name}: what people did could be in {both}; {ways}")
        if has("prefix") and not found:
            return clicks
        if "a click a row" in found and not has("position"):
            raise DataError(
                f"{table.name} has responses, but no positions or prefixes; if each response is a "
                f"whole sequence, give {option('sequence_column', 'response')}; otherwise give "
                f"{_option('position')} or {_option('prefix')}; {table.contents()}"
            )
        if not found and len(table.names) > 1:
            raise DataError(f"{table.name} has no column 'sequence'; {table.contents()}; {ways}")
        return next(iter(found), "a sequence a row")

    def _report_unused(self, table: Table, used: set[int], roles: dict[str, int]) -> None:
        unused = [name for at, name in enumerate(table.names) if name and at not in used]
        if "start" in roles:
            column = quoted(table.names[roles["start"]])
            table.notes.append(f"Each trial's programs start from its point in {column}.")
        if unused:
            table.notes.append(f"Columns not used: {listed(unused)}.")
        for at, name in enumerate(table.names):
            if not name and at not in used and any(table.column(at).texts):
                table.notes.append(f"Column {at + 1} has no name, and is not used.")
        for role, lookalikes in (("start", ("start",)), ("count", _LIKE_COUNT)):
            for name in unused:
                if name.casefold() in lookalikes and role not in (*self.named, *roles):
                    table.warnings.append(
                        f"{table.name}: the column {quoted(name)} is not used; if it holds each "
                        f"row's {role}, give {option(f'{role}_column', name)}, and if not, "
                        f"{option(f'{role}_column', '')}"
                    )


def _option(role: str) -> str:
    return option(f"{role}_column")


def _span(table: Table, name: str) -> range:
    """One column, or those from `first:last`."""
    first, colon, last = name.partition(":")
    if not colon or table.find(name) is not None:
        first = last = name
    span = range(table.require(first), table.require(last) + 1)
    if not span:
        raise DataError(f"{table.name}: column {quoted(first)} stands after {quoted(last)}")
    ends = [_ENDS_IN_NUMBER.fullmatch(folded(table.names[at])) for at in (span[0], span[-1])]
    if ends[0] and ends[1] and ends[0][1] == ends[1][1]:
        found = [_ENDS_IN_NUMBER.fullmatch(folded(table.names[at])) for at in span]
        run = [(ends[0][1], n) for n in range(int(ends[0][2]), int(ends[1][2]) + 1)]
        if [match and (match[1], int(match[2])) for match in found] != run:
            raise DataError(
                f"{table.name}: {name} spans {listed([table.names[at] for at in span])}, which "
                "are not one numbered run; list the points' columns with commas"
            )
    return span


def _families(names: list[str]) -> dict[str, list[tuple[int, int]]]:
    """Names such as p1, p2, p3: for each stem, the numbers and their columns, in order."""
    families = defaultdict(list)
    for at, name in enumerate(names):
        if match := _NUMBERED.fullmatch(name.casefold()):
            families[match[1]].append((int(match[2]), at))
    return {stem: sorted(members) for stem, members in families.items() if len(members) > 1}


def _numbered_columns(table: Table) -> list[int]:
    family, *others = _families(table.names).values()
    numbers, columns = zip(*family, strict=True)
    names = listed([table.names[at] for members in (family, *others) for _, at in members])
    if others or numbers[0] > 1 or numbers != tuple(range(numbers[0], numbers[-1] + 1)):
        raise DataError(
            f"{table.name}: the columns {names} are not one run numbered from 0 or 1; "
            f"list the points' columns with {option('point_columns')}"
        )
    return list(columns)
