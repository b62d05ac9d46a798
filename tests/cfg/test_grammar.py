import itertools
import json
import math
import pickle
import subprocess
import sys
from collections import Counter

import cloudpickle
import pandas as pd
import pytest
from cfg.brute_force import grammars, trees
from hypothesis import given, settings
from scipy import stats

import mentalese as mt

TEXT = """
s: "(" s "/" s ")" -> divide
 | "-" s           -> neg
 | "x"             -> x
 | "[" d "]"       -> digit
d: "0" -> zero | "1" -> one
"""
MEANINGS = {
    "divide": lambda a, b: a / b,
    "neg": lambda a: -a,
    "x": mt.INPUT,
    "digit": lambda d: d,
    "zero": lambda: 0,
    "one": lambda: 1,
}
RATIOS = mt.Grammar(TEXT, meanings=MEANINGS, weights={"x": 2, "digit": 2})


def pairs(two, one):
    return mt.Grammar('s: s s -> two | "a" -> one', weights={"two": two, "one": one})


def test_a_program_is_parsed_printed_run_and_scored():
    program = RATIOS.parse("([1]/-x)")
    assert str(program) == "([1]/-x)"
    assert program.productions == ("divide", "digit", "one", "neg", "x")
    assert program.size == 5
    assert RATIOS.evaluate(program, 4) == -0.25
    assert RATIOS.log_prior(program) == pytest.approx(math.log(1 / 6 / 3 / 2 / 6 / 3))


def test_an_arithmetic_error_is_undefined_and_spreads():
    assert RATIOS.evaluate("-(x/[0])", 1) is mt.UNDEFINED


def test_another_exception_keeps_its_type_and_names_the_program():
    with pytest.raises(TypeError, match=r"meaning of neg in the program \(\[1\]/-x\)"):
        RATIOS.evaluate("([1]/-x)", "text")


def test_deep_programs_do_not_overflow_the_stack():
    program = RATIOS.parse("-" * 3001 + "x")
    assert RATIOS.evaluate(program, 1) == -1
    assert str(pickle.loads(pickle.dumps(program))) == "-" * 3001 + "x"


@pytest.mark.parametrize("weight", [1, 1e-05])
def test_weights_are_normalised(weight):
    assert pairs(weight, weight).log_prior("a") == pytest.approx(math.log(0.5))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('s: "a" exrp -> a\nexpr: "b"', "'exrp' used but not defined"),
        ('s: "a" -> a | "a" -> a', "production a is defined twice"),
        ('s: "a" -> a | "b" -> a', "production a is defined twice"),
        ('s: "a" "b" -> one | "ab" -> two', 'one and two are the same production, s: "ab"'),
        ('s: "a" -> a | "b"', 's: "b" has no name'),
        ('s: "a"+ -> a', "only quoted text"),
        ('s: ["a"] -> a', "only quoted text"),
        ('s: ("a" | "b") -> a', "only quoted text"),
        ('s: "a"i -> a', "only quoted text"),
        ("s: /a+/ -> a", "only quoted text"),
        ('s: "a".."z" -> a', "only quoted text"),
        ('s: "a" -> a\n%ignore " "', "%ignore"),
        ('s: "a" s -> a', "no program of s ever ends"),
        ('d: "1"\ns: d d', "s cannot be reached from the first rule, d"),
        ('s "a"', "missing colon"),
        ('s: "a" -> lapse', "cannot be named lapse"),
        ("", "no rule"),
        (None, "Lark text"),
    ],
)
def test_a_mistake_in_the_text_is_named(text, message):
    with pytest.raises(mt.LanguageError, match=message):
        mt.Grammar(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"negg": 1}}, "did you mean 'neg'"),
        ({"weights": {"neg": -1}}, "weight of neg"),
        ({"weights": {"neg": math.nan}}, "weight of neg"),
        ({"weights": [1, 2]}, "dict by production"),
        ({"weights": {"zero": 0, "one": 0}}, "weights of d are all zero"),
        ({"weights": {"x": 0, "digit": 0}}, "no program has any probability"),
        ({"meanings": {"x": mt.INPUT}}, "nothing for: divide, neg"),
        ({"meanings": {**MEANINGS, "one": 1}}, "write lambda: 1"),
        ({"meanings": {**MEANINGS, "neg": lambda a, b: a}}, "neg must take 1 argument"),
        ({"meanings": {**MEANINGS, "neg": mt.INPUT}}, "cannot be INPUT"),
    ],
)
def test_a_mistake_in_weights_or_meanings_is_named(options, message):
    with pytest.raises(mt.MentaleseError, match=message):
        mt.Grammar(TEXT, **options)


def test_named_terminals_and_escapes_are_text():
    grammar = mt.Grammar('s: QUOTE "\\\\" "λ"\nQUOTE: "\\""')
    assert [str(program) for program in grammar.enumerate()] == ['"\\λ']


def test_what_cannot_be_parsed_or_run_says_why():
    with pytest.raises(mt.ProgramError, match="no program"):
        RATIOS.parse("(x / x)")
    with pytest.raises(mt.ProgramError, match="ambiguous: 2 programs"):
        pairs(1, 1).parse("aaa")
    with pytest.raises(mt.LanguageError, match="no meanings"):
        pairs(1, 1).evaluate("a")
    with pytest.raises(mt.DataError, match="need inputs"):
        RATIOS.evaluate("x")
    with pytest.raises(mt.ProgramError, match="another grammar"):
        RATIOS.log_prior(pairs(1, 1).parse("a"))


def test_listing_is_lazy_and_shortest_first():
    grammar = mt.Grammar('s: "a" s -> more | -> stop')
    listed = itertools.islice(grammar.enumerate(), 30)
    assert [str(program) for program in listed] == ["a" * n for n in range(30)]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(grammars())
def test_listing_agrees_with_brute_force(grammar):
    listed = list(grammar.enumerate(max_size=7))
    assert [p.size for p in listed] == sorted(p.size for p in listed)
    expected = sorted((tree.names, tree.text) for tree in trees(grammar, 7))
    assert sorted((p.productions, str(p)) for p in listed) == expected


def test_draws_from_a_grammar_that_may_not_end_say_so_and_are_of_those_that_do():
    grammar = pairs(0.6, 0.4)
    with pytest.warns(mt.MentaleseWarning, match="only 0.6667 of the grammar's probability"):
        sizes = [grammar.sample(seed=seed).size for seed in range(2000)]
    assert stats.binomtest(sizes.count(1), len(sizes), 0.4 / (2 / 3)).pvalue > 0.001


def test_a_grammar_that_only_just_ends_draws_without_a_warning():
    assert set(str(pairs(1, 1).sample(seed=0))) == {"a"}


def test_draws_within_a_size_follow_the_weights():
    programs = trees(RATIOS, 4)
    drawn = Counter(str(RATIOS.sample(max_size=4, seed=seed)) for seed in range(4000))
    total = sum(tree.prior(RATIOS) for tree in programs)
    expected = [4000 * tree.prior(RATIOS) / total for tree in programs]
    assert stats.chisquare([drawn[tree.text] for tree in programs], expected).pvalue > 0.001


def test_new_weights_give_a_new_grammar():
    RATIOS.sample(seed=0), RATIOS.sample(max_size=3, seed=0)
    theta = pd.Series({"divide": 0, "neg": 0, "x": 0, "zero": 0, "lapse": 0.1})
    ones = RATIOS.with_weights(theta)
    assert {str(ones.sample(seed=1)), str(ones.sample(max_size=3, seed=1))} == {"[1]"}
    assert RATIOS.productions["x"].weight == 2


def test_removing_productions_removes_those_that_need_them():
    assert RATIOS.without(["zero", "one"]).removable == ("divide", "neg", "x")
    assert RATIOS.without("digit") == RATIOS.without(["zero", "one"])
    assert RATIOS.without("digit").log_prior("x") == pytest.approx(math.log(0.5))
    assert RATIOS.without("digit").evaluate("-x", 2) == -2
    with pytest.raises(mt.LanguageError, match="no program left"):
        RATIOS.without(["x", "digit"])
    with pytest.raises(mt.LanguageError, match="unknown production 'y'"):
        RATIOS.without("y")


def test_a_definition_survives_json():
    pruned = RATIOS.without("digit").without("neg")
    definition = json.loads(json.dumps(pruned.to_dict()))
    loaded = mt.Grammar.from_dict(definition)
    assert (loaded, loaded.name, hash(loaded)) == (pruned, pruned.name, hash(pruned))
    assert loaded != RATIOS != mt.Grammar(TEXT)
    assert mt.Grammar.from_dict(definition, MEANINGS).evaluate("(x/x)", 2) == 1


def test_a_grammar_survives_cloudpickle():
    copied = pickle.loads(cloudpickle.dumps(RATIOS))
    assert copied == RATIOS
    assert copied.evaluate("(x/[0])", 1) is mt.UNDEFINED


def test_the_display_escapes_text():
    page = mt.Grammar('s: "<script>" -> tag', name="<i>")._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<i>" not in page


def test_a_grammar_needs_neither_torch_nor_pandas():
    script = (
        "import sys, mentalese as mt; mt.Grammar('s: \"a\"').parse('a');"
        "sys.exit('torch' in sys.modules or 'pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
