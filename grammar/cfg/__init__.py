"""Users' own grammars: their text, their meanings, and their forests."""

from mentalese.grammar.cfg.meanings import IF, INPUT, RECURSE, UNDEFINED, lazy
from mentalese.grammar.cfg.rules import Expression
from mentalese.grammar.cfg.weighted_grammar import Grammar

__all__ = ["IF", "INPUT", "RECURSE", "UNDEFINED", "Expression", "Grammar", "lazy"]
