"""Users' own grammars: their text, their meanings, and their forests."""

from mentalese.grammar.cfg.constants import Constant
from mentalese.grammar.cfg.lexicon import Lexicon
from mentalese.grammar.cfg.meanings import IF, INPUT, RECURSE, UNDEFINED, lazy
from mentalese.grammar.cfg.rules import Expression
from mentalese.grammar.cfg.weighted_grammar import Grammar
from mentalese.grammar.cfg.words import Word

__all__ = [
    "IF",
    "INPUT",
    "RECURSE",
    "UNDEFINED",
    "Constant",
    "Expression",
    "Grammar",
    "Lexicon",
    "Word",
    "lazy",
]
