"""From a grammar's Lark text to its rules."""

from __future__ import annotations

from typing import Any

from lark import Tree
from lark.exceptions import LarkError
from lark.grammar import NonTerminal, Terminal
from lark.lexer import PatternStr
from lark.load_grammar import PrepareLiterals, load_grammar

from mentalese.grammar.cfg.rule_analysis import least_sizes, useful
from mentalese.grammar.cfg.rules import Rule, Rules
from mentalese.grammar.errors import LanguageError
from mentalese.grammar.productions import LAPSE


def read_rules(text: str) -> Rules:
    """The rules as written. A `Lark` parser would already have merged and rewritten some."""
    if not isinstance(text, str):
        raise LanguageError(f"a grammar is given as Lark text, not as {type(text).__name__}")
    try:
        loaded, _ = load_grammar(text, "<grammar>", [], False)
        prepare = PrepareLiterals().transform
        terminals = {str(name): tree and prepare(tree) for name, (tree, _) in loaded.term_defs}
        definitions = [(str(name), prepare(tree)) for name, _, tree, _ in loaded.rule_defs]
    except (LarkError, OSError) as error:
        cause = getattr(error, "orig_exc", error)
        raise LanguageError(f"the grammar cannot be read: {str(cause).strip()}") from None
    if loaded.ignore:
        raise LanguageError("%ignore is not supported: write spaces into the rules")
    if not definitions:
        raise LanguageError('the grammar has no rule; one looks like  s: "x" -> x')
    rules = Rules(
        _rule(nonterminal, alternative, len(tree.children) == 1, terminals)
        for nonterminal, tree in definitions
        for alternative in tree.children
    )
    _check_distinct(rules)
    _check_useful(rules)
    return rules


def _rule(nonterminal: str, tree: Any, alone: bool, terminals: dict[str, Any]) -> Rule:
    named = tree.data == "alias"
    children: list[str] = []
    literals = [""]
    for item in (tree.children[0] if named else tree).children:
        symbol = _symbol(item, terminals)
        if isinstance(symbol, NonTerminal):
            children.append(str(symbol.name))
            literals.append("")
        elif isinstance(symbol, PatternStr) and not symbol.flags:
            literals[-1] += symbol.value
        else:
            raise LanguageError(
                f"a production of {nonterminal} may hold only quoted text and nonterminals: "
                "write each case of ?, *, +, brackets or a pattern as a production of its own"
            )
    name = str(tree.children[1].name) if named else nonterminal
    rule = Rule(name, nonterminal, tuple(children), tuple(literals))
    if not named and not alone:
        raise LanguageError(
            f"the production {nonterminal}: {rule.expansion} has no name; add -> and a name"
        )
    if name == LAPSE:
        raise LanguageError(f"a production cannot be named {LAPSE}, which fits use for themselves")
    return rule


def _symbol(item: Any, terminals: dict[str, Any]) -> object:
    """What `item` wraps, if it is one thing."""
    while isinstance(item, Tree) and item.data != "maybe" and len(item.children) == 1:
        item = item.children[0]
        if isinstance(item, Terminal):
            item = terminals[item.name]
    return item


def _check_distinct(rules: Rules) -> None:
    names = set()
    first: dict[object, Rule] = {}
    for rule in rules:
        if rule.name in names:
            raise LanguageError(f"the production {rule.name} is defined twice")
        names.add(rule.name)
        earlier = first.setdefault((rule.nonterminal, rule.expansion), rule)
        if earlier is not rule:
            raise LanguageError(
                f"{earlier.name} and {rule.name} are the same production, "
                f"{rule.nonterminal}: {rule.expansion}"
            )


def _check_useful(rules: Rules) -> None:
    finishing = least_sizes(rules)
    if endless := [name for name in rules.by_nonterminal if name not in finishing]:
        raise LanguageError(f"no program of {', '.join(endless)} ever ends")
    used = useful(rules, rules.start).by_nonterminal
    if unused := [name for name in rules.by_nonterminal if name not in used]:
        raise LanguageError(
            f"{', '.join(unused)} cannot be reached from the first rule, {rules.start}"
        )
