"""From a grammar's text, in Lark's syntax, to its rules as written.

Lark's own loader merges and rewrites productions, so the text is read with a grammar of its own.
"""

from __future__ import annotations

import re
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from mentalese.grammar.cfg.rule_analysis import least_sizes, useful
from mentalese.grammar.cfg.rules import VAR, Rule, Rules
from mentalese.grammar.errors import LanguageError
from mentalese.grammar.productions import LAPSE

_NOTATION = r"""
start: (definition? _NEWLINE | DIRECTIVE _NEWLINE)*
definition: [OVERRIDE] _MODIFIERS? NAME _PRIORITY? ":" alternative (_OR alternative)*
alternative: item* ["->" NAME]
?item: STRING | NAME | UNSUPPORTED
     | NAME "{" item ("," item)* "}"          -> template
     | "(" alternative (_OR alternative)* ")" -> group

NAME: /_?[A-Za-z]\w*/
STRING: /"(\\.|[^"\\\n])*"(?!i)/
UNSUPPORTED: /"(\\.|[^"\\\n])*"i|\/(?!\/)(\\.|[^\/\\])*\/[a-z]*|[?*+\[\]]|\.\.|~ *\d+/
OVERRIDE.2: "%override"
DIRECTIVE: /%\w+.*/
_MODIFIERS: /[?!]+/
_PRIORITY: /\.[+-]?\d+/
_OR.2: /(\s|(\/\/|#).*\n)*\|/
_NEWLINE: /\r?\n/
%ignore /[ \t]+|(\/\/|#).*|\\ *\r?\n/
"""
_ESCAPE = re.compile(r'\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00[01][0-9a-fA-F]{5}|[nftr\\"])')

_Item = Tree[Token] | Token
_Definitions = dict[str, list[Tree[Token]]]
"""The alternatives of each name. A name in capitals is a terminal, which stands for a text."""


def read_rules(text: str) -> Rules:
    """The rules as written, one for each production."""
    definitions = _definitions(text)
    rules = Rules(
        _rule(name, alternative, definitions)
        for name, alternatives in definitions.items()
        if not name.isupper()
        for alternative in alternatives
    )
    if not rules:
        raise LanguageError('the grammar has no rule; one looks like  s: "x" -> x  in lower case')
    _check_distinct(rules)
    _check_useful(rules)
    return rules


@cache
def _parser() -> Lark:
    return Lark(_NOTATION, parser="lalr")


def _definitions(text: str) -> _Definitions:
    if not isinstance(text, str):
        raise LanguageError(f"a grammar is given as Lark text, not as {type(text).__name__}")
    try:
        statements = _parser().parse(text + "\n").children
    except UnexpectedInput as error:
        hint = ": missing colon" if "COLON" in getattr(error, "expected", ()) else ""
        place = error.get_context(text + "\n").rstrip()
        raise LanguageError(
            f"the grammar cannot be read at line {error.line}{hint}\n{place}"
        ) from None
    definitions: _Definitions = {}
    for statement in statements:
        if isinstance(statement, Token):
            if not statement.startswith(("%declare", "%import")):
                hint = ": write spaces into the rules" if statement.startswith("%ignore") else ""
                raise LanguageError(f"{statement.split()[0]} is not supported{hint}")
            continue
        override, name = statement.children[0], str(statement.children[1])
        if name in definitions and not override:
            raise LanguageError(f"{name} is defined twice; join its productions with |")
        definitions[name] = [tree for tree in statement.children if isinstance(tree, Tree)]
        if name != name.lower() and (not name.isupper() or _is_like_a_rule(definitions[name])):
            raise LanguageError(
                f"a rule's name is in lower case, so write {name.lower()} for {name}; "
                "a name in capitals only stands for a piece of text"
            )
    return definitions


def _is_like_a_rule(alternatives: list[Tree[Token]]) -> bool:
    return any(alternative.children[-1] is not None for alternative in alternatives)


def _rule(nonterminal: str, alternative: Tree[Token], definitions: _Definitions) -> Rule:
    *written, alias = alternative.children
    items = [_unwrapped(item, definitions) for item in written]
    name = str(alias or nonterminal)
    if items == [VAR]:
        rule = Rule(name, nonterminal, (), ("",), variable=VAR)
    else:
        children, binds, literals = [], [], [""]
        for item in items:
            if isinstance(item, Token) and item.type == "STRING":
                literals[-1] += _text(item)
            else:
                *kinds, child = _child(item, nonterminal, definitions)
                children.append(child)
                binds.append(tuple(kinds))
                literals.append("")
        rule = Rule(name, nonterminal, tuple(children), tuple(literals), tuple(binds))
    if not alias and len(definitions[nonterminal]) > 1:
        raise LanguageError(
            f"the production {nonterminal}: {rule.expansion} has no name; add -> and a name"
        )
    if name == LAPSE:
        raise LanguageError(f"a production cannot be named {LAPSE}, which fits use for themselves")
    return rule


def _unwrapped(item: _Item, definitions: _Definitions) -> _Item:
    """The one thing that a terminal or a pair of brackets holds, or else `item` itself."""
    if isinstance(item, Tree):
        inside = item.children if item.data == "group" else []
    else:
        inside = list(definitions.get(item, ())) if item.isupper() else []
    if len(inside) == 1 and isinstance(inside[0], Tree) and len(inside[0].children) == 2:
        others = {name: trees for name, trees in definitions.items() if name != item}
        return _unwrapped(inside[0].children[0], others)
    return item


def _text(string: Token) -> str:
    if string == '""':
        raise LanguageError('"" cannot stand in a rule: an empty production is written  | -> name')
    return _ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), string[1:-1])


def _child(item: _Item, nonterminal: str, definitions: _Definitions) -> list[str]:
    """The kinds of variable that `item` binds, outermost first, and then its nonterminal."""
    if isinstance(item, Tree) and item.data == "template":
        if item.children[0] != "bind" or len(item.children) != 3 or "bind" in definitions:
            raise LanguageError(
                "the only template is bind{kind, body}, in a grammar with no rule named bind"
            )
        kind, body = (_child(part, nonterminal, definitions) for part in item.children[1:])
        if len(kind) > 1:
            raise LanguageError("to bind two variables, write bind{kind, bind{kind, body}}")
        return kind + body
    if isinstance(item, Token) and item.type == "NAME":
        if item not in definitions:
            hint = "; a variable is VAR alone, as in  x: VAR" if item == VAR else ""
            raise LanguageError(f"{str(item)!r} used but not defined (in {nonterminal}){hint}")
        if not item.isupper():
            return [str(item)]
    raise LanguageError(
        f"a production of {nonterminal} may hold only quoted text and nonterminals, whose names "
        "are in lower case: write each case of ?, *, +, brackets or a pattern as a production"
    )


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
    with_variables = {rule.nonterminal for rule in rules if rule.variable}
    if lacking := sorted(rules.kinds - with_variables):
        raise LanguageError(f"{lacking[0]} is bound, so it needs a production  VAR -> name")
    if unbound := sorted(with_variables - rules.kinds):
        raise LanguageError(f"{unbound[0]} has a VAR, but no bind{{{unbound[0]}, ...}} binds one")
