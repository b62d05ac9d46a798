"""Users' own grammars: their text, their meanings, and their forests."""

from mentalese.grammar.cfg.grammar import Grammar
from mentalese.grammar.cfg.meanings import INPUT, UNDEFINED
from mentalese.grammar.cfg.rules import Expression

__all__ = ["INPUT", "UNDEFINED", "Expression", "Grammar"]
