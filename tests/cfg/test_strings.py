import math
from collections import defaultdict

import pytest
from cfg.brute_force import grammars, trees
from hypothesis import assume, given, settings

import mentalese as mt
from mentalese.grammar.cfg import string_forest as strings
from mentalese.grammar.cfg.rule_analysis import silent_cycle
from mentalese.grammar.cfg.string_forest import string_forest
from mentalese.grammar.forest import Numbering

PAIRS = mt.Grammar('s: s s -> two | "a" -> one', weights={"two": 0.4, "one": 0.6})


def test_forty_letters_have_a_catalan_number_of_parses():
    catalan = math.comb(78, 39) // 40
    parses = PAIRS.programs("a" * 40)
    assert parses.count == catalan
    assert parses.log_weight() == pytest.approx(math.log(catalan * 0.4**39 * 0.6**40), abs=1e-11)


def test_a_long_rule_has_its_weight_once():
    grammar = mt.Grammar('s: a a a -> three | a -> one\na: "a"', weights={"three": 3, "one": 7})
    chances = [math.exp(grammar.programs("a" * n).log_weight()) for n in (1, 2, 3)]
    assert chances == pytest.approx([0.7, 0, 0.3])


def test_empty_productions_give_distinct_parses():
    grammar = mt.Grammar('s: o o o\no: "a" -> some | -> none')
    assert [grammar.programs("a" * n).count for n in range(5)] == [1, 3, 3, 1, 0]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(grammars())
def test_parses_agree_with_brute_force(grammar):
    assume(not silent_cycle(grammar.rules))
    by_text = defaultdict(list)
    for tree in trees(grammar, 7):
        by_text[tree.text].append(tree.names)
    texts = sorted({*by_text, "", "ba", "abba", "bbab"}, key=lambda text: (len(text), text))[:12]
    counts = Numbering(string_forest(grammar.rules, texts)).counts
    for text, count in zip(texts, counts, strict=True):
        parses = grammar.programs(text)
        assert parses.count == count
        if count <= 300:
            assert {str(program) for program in parses} <= {text}
            assert len(set(parses)) == count
            assert sorted(p.productions for p in parses if p.size <= 7) == sorted(by_text[text])


def test_strings_share_their_nodes():
    together = string_forest(PAIRS.rules, ["a" * n for n in range(1, 21)])
    assert together.n_edges == string_forest(PAIRS.rules, ["a" * 20]).n_edges


@pytest.mark.parametrize(
    ("text", "cycle"),
    [
        ('s: t -> down | "a" -> a\nt: s', "s -> t -> s"),
        ('s: s s -> two | "a" -> a | -> none', "s -> s"),
    ],
)
def test_a_cycle_that_prints_nothing_is_refused(text, cycle):
    with pytest.raises(mt.LanguageError, match=f"{cycle} is a cycle"):
        mt.Grammar(text).programs("a")


def test_too_much_work_and_what_is_not_text_are_refused(monkeypatch):
    monkeypatch.setattr(strings, "MAX_SPLITS", 100)
    with pytest.raises(mt.LimitError, match="shorter strings"):
        PAIRS.programs("a" * 40)
    with pytest.raises(mt.DataError, match="parses text"):
        PAIRS.programs(12)
