"""Bound variables, branches and recursion, in one program at a time."""

import json
import math
import pickle
from collections import Counter

import cloudpickle
import pytest
from cfg.brute_scopes import models
from hypothesis import given, settings
from learning.binding_tasks import IN_SCENE, TRIANGLE, lists, quantifiers, recursion
from scipy import stats

import mentalese as mt


@settings(derandomize=True, deadline=None, max_examples=40)
@given(models())
def test_listing_parsing_priors_and_values_agree_with_brute_force(model):
    grammar, programs = model.grammar(), model.programs(6)
    listed = {str(program): program for program in grammar.enumerate(max_size=6)}
    assert sorted(listed) == sorted(program.text for program in programs)
    for program in programs[:: 1 + len(programs) // 25]:
        parsed = grammar.parse(program.text)
        assert parsed == listed[program.text]
        assert grammar.log_prior(parsed) == pytest.approx(math.log(program.prior))
        assert repr(grammar.evaluate(parsed, 2)) == repr(model.output(program, 2))


@pytest.mark.parametrize("text", ["red(x1)", "all(S,x2.red(x2))", "all(S,x1.all(S,x1.red(x1)))"])
def test_only_variables_in_scope_and_named_by_rank_parse(text):
    with pytest.raises(mt.ProgramError, match="no program"):
        quantifiers().parse(text)


def test_draws_follow_the_prior_given_that_they_succeed():
    grammar = quantifiers()
    small = {str(p): math.exp(grammar.log_prior(p)) for p in grammar.enumerate(max_size=7)}
    drawn = Counter(str(grammar.sample(seed=seed)) for seed in range(4000))
    counts = [drawn[text] for text in small]
    expected = [sum(counts) * prior / sum(small.values()) for prior in small.values()]
    assert stats.chisquare(counts, expected).pvalue > 0.001


def test_the_budget_counts_calls():
    assert recursion(10).evaluate(TRIANGLE, 10) == 55
    assert recursion(10).evaluate(TRIANGLE, 11) is mt.UNDEFINED


@pytest.mark.parametrize("branch", [mt.IF, mt.lazy(lambda test, a, b: a() if test() else b())])
def test_deep_recursion_does_not_overflow_the_stack(branch):
    grammar = recursion(2000, **{"if": branch})
    assert grammar.evaluate(TRIANGLE, 2000) == 2001000
    assert grammar.evaluate(TRIANGLE, -1) is mt.UNDEFINED
    assert grammar.evaluate("(f(x)+f(x))", 0) is mt.UNDEFINED


def test_functions_are_values_and_applying_one_to_itself_for_ever_is_undefined():
    calculus = mt.Grammar(
        'e: "λ" bind{e, e} -> function | "(" e " " e ")" -> apply | VAR -> var | "7" -> seven',
        meanings={"function": lambda f: f, "apply": lambda f, a: f(a), "seven": lambda: 7},
    )
    assert calculus.evaluate("((λe1.λe2.e1 7) λe1.e1)") == 7
    assert calculus.evaluate("λe1.e1")(3) == 3
    twice = "λe1.((e1 e1) (e1 e1))"
    assert calculus.evaluate(f"({twice} {twice})") is mt.UNDEFINED


def test_an_undefined_body_is_not_taken_for_true():
    meanings = {**quantifiers().meanings, "red": lambda a: 1 / 0}
    grammar = mt.Grammar.from_dict(quantifiers().to_dict(), meanings)
    assert grammar.evaluate("all(S,x1.red(x1))", ["r1"]) is mt.UNDEFINED
    assert grammar.evaluate("all(S,x1.red(x1))", []) is True


def test_a_program_is_a_tree():
    program = lists().parse("map(n1.(n1+1),xs)")
    body, items = program.children
    assert (program.production, str(body), items.children) == ("map", "(n1+1)", ())
    assert [child.production for child in body.children] == ["var", "one"]
    assert lists().evaluate(items, (1,)) == (1,)
    with pytest.raises(mt.ProgramError, match="only a part"):
        lists().evaluate(body, (1,))


@pytest.mark.parametrize(
    "grammar", [lists(max_bound=1), lists(max_calls=5).without("filter"), quantifiers()]
)
def test_a_definition_survives_json_and_pickling(grammar):
    loaded = mt.Grammar.from_dict(json.loads(json.dumps(grammar.to_dict())), grammar.meanings)
    for copy in (loaded, pickle.loads(cloudpickle.dumps(grammar))):
        assert (copy, copy.removable) == (grammar, grammar.removable)
        assert (copy.max_bound, copy.max_calls) == (grammar.max_bound, grammar.max_calls)
    assert lists(max_bound=2) != lists() != lists(max_calls=5)


def test_removing_the_binders_removes_what_needs_their_variables():
    assert lists().without(["map", "filter"]).removable == ("input",)
    assert dict(quantifiers(domains=IN_SCENE).without("all").domains) == IN_SCENE
    with pytest.raises(mt.LanguageError, match="no program left"):
        quantifiers().without(["all", "some"])


def test_the_display_shows_the_rules_as_written():
    page = lists()._repr_html_()
    assert "bind{n, bind{n, n}}" in page
    assert page.count("VAR") == 1


def test_a_grammar_may_define_bind_and_var_for_itself():
    grammar = mt.Grammar('s: bind VAR\nbind: VAR\nVAR: "v"')
    assert [str(program) for program in grammar.enumerate()] == ["vv"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('s: bind{x, x}\nx: "x"', {}, "x is bound, so it needs a production"),
        ('s: VAR -> var | "1" -> one', {}, "s has a VAR, but no bind"),
        ('s: bind{x, x}\nx: "?" VAR', {}, "VAR alone"),
        ("s: bind{y, x}\nx: VAR", {}, "'y' used but not defined"),
        ("s: bind{x, x, x}\nx: VAR", {}, "only template is bind"),
        ("s: x bind{x, x}\nx: VAR", {}, "only variables in scope"),
        ("s: bind{x, x}\nx: VAR", {"max_bound": 0}, "at most 0"),
        ("s: bind{x, x}\nx: VAR", {"max_calls": -1}, "max_calls"),
        ("s: bind{x, x}\nx: VAR", {"domains": {"s": [1]}}, "unknown kind of variable 's'"),
        ("s: bind{x, x}\nx: VAR", {"domains": {"x": 3}}, "must be a list"),
        ("s: bind{x, x}\nx: VAR", {"meanings": {"s": len, "x": int}}, "takes no meaning"),
        ("s: bind{x, x}\nx: VAR", {"meanings": {"s": mt.RECURSE}}, "cannot be RECURSE"),
        ('s: "if"', {"meanings": {"s": mt.IF}}, "takes 3 nonterminal"),
        ('s: "or"', {"meanings": {"s": mt.lazy(lambda a: a)}}, "must take 0 argument"),
    ],
)
def test_a_mistake_is_named(text, options, message):
    with pytest.raises(mt.LanguageError, match=message):
        mt.Grammar(text, **options)
