"""Forests, which pack many programs by their shared parts, and the passes over them.

Nothing here knows a particular language.
"""

from mentalese.grammar.forest.assembly import assemble, restrict, separate, union
from mentalese.grammar.forest.best import Ranking
from mentalese.grammar.forest.counting import Numbering
from mentalese.grammar.forest.inside import Weights
from mentalese.grammar.forest.program_set import ProgramSet
from mentalese.grammar.forest.structure import EMPTY, PASS, UNIT, Forest, Label, Labels

__all__ = [
    "EMPTY",
    "PASS",
    "UNIT",
    "Forest",
    "Label",
    "Labels",
    "Numbering",
    "ProgramSet",
    "Ranking",
    "Weights",
    "assemble",
    "restrict",
    "separate",
    "union",
]
