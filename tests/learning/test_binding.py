"""Learning programs with bound variables, branches and recursion."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
from cfg.brute_scopes import models
from hypothesis import given, settings, strategies as st
from learning.binding_tasks import (
    IN_SCENE,
    LISTS,
    QUANTIFIERS,
    RECURSION,
    TRIANGLE,
    lists,
    quantifiers,
    recursion,
)
from learning.tasks import Task, errors_from

import mentalese as mt
from mentalese.inference.learning import random_meanings

# From a separate listing of every program: the log evidence, then log priors and posteriors.
QUANTIFIED = (
    -10.607086,
    {
        "some(S,x1.red(x1))": (-3.465736, 0.0309515),
        "some(S,x1.and(red(x1),all(S,x2.not(bigger(x2,x1)))))": (-12.476649, 0.149623),
    },
)
LISTED = (
    -8.038076,
    {
        "map(n1.(n1+n1),filter(n1.even(n1),xs))": (-8.317766, 0.613736),
        "map(n1.fold(n2.n3.(n2+n3),n1,xs),xs)": (-11.208138, 4.2001e-08),
    },
)
RECURSIVE = (-9.799951, {"x": (-0.693147, 0.184617), TRIANGLE: (-11.090355, 0.184578)})


@pytest.mark.parametrize(
    ("task", "count", "expected"),
    [
        (QUANTIFIERS, 5262, QUANTIFIED),
        (replace(QUANTIFIERS, grammar=quantifiers(domains=IN_SCENE)), 5262, QUANTIFIED),
        (LISTS, 4313, LISTED),
        (replace(LISTS, grammar=lists(domains={"n": lambda xs: xs})), 4313, LISTED),
        (RECURSION, 8195, RECURSIVE),
    ],
    ids=["quantifiers", "tables", "lists", "outside the domain", "recursion"],
)
def test_check_values(task, count, expected):
    posterior = task.learn()
    assert sum(1 for _ in task.grammar.enumerate(max_size=task.max_size)) == count
    assert posterior.log_evidence == pytest.approx(expected[0], abs=1e-6)
    for program, (log_prior, probability) in expected[1].items():
        assert task.grammar.log_prior(program) == pytest.approx(log_prior, abs=1e-6)
        assert posterior.probability(program) == pytest.approx(probability, rel=5e-6)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(models(), st.sampled_from([None, range(2), range(-2, 3)]))
def test_random_grammars_agree_with_listing(model, numbers):
    kinds = model.grammar().rules.kinds
    domains = numbers and {kind: numbers if kind == "n" else [True, False] for kind in kinds}
    inputs, observed = [0, 2], [1, 1]
    programs = model.programs(5)
    joint = {}
    for program in programs:
        hits = sum(model.output(program, x) == y for x, y in zip(inputs, observed, strict=True))
        joint[program.text] = program.prior * 0.84**hits * 0.04 ** (2 - hits)
    evidence = sum(joint.values())

    posterior = Task(model.grammar(domains=domains), inputs, observed, 5, 0.8, 5).learn()
    assert posterior.log_evidence == pytest.approx(math.log(evidence), abs=1e-9)
    assert posterior.prior_left_out == pytest.approx(1 - sum(p.prior for p in programs))
    found = dict(posterior.top(len(joint) + 1).itertuples(index=False))
    assert found == pytest.approx({text: weight / evidence for text, weight in joint.items()})
    predicted = Counter()
    for program in programs:
        predicted[model.output(program, 3)] += joint[program.text] / evidence
    table = posterior.predict([3])
    assert dict(zip(table["output"], table["probability"], strict=True)) == pytest.approx(predicted)


def test_domains_reach_sizes_that_listing_cannot():
    with pytest.raises(mt.LimitError, match="domains has nothing for x"):
        QUANTIFIERS.learn(max_size=17)
    two_scenes = Task(quantifiers(domains=IN_SCENE), [("r1", "b2"), ("b1",)], [1, 0], 17, 0.9, 2)
    assert two_scenes.learn().top(1)["program"][0] == "some(S,x1.red(x1))"


def test_an_exception_in_a_branch_not_taken_is_not_raised():
    text = 's: "if " x " then " head " else " zero\nhead: "head " x\nzero: "0"\nx: "x"'
    meanings = {"s": mt.IF, "head": lambda xs: xs[0], "zero": lambda: 0, "x": mt.INPUT}
    task = Task(mt.Grammar(text, meanings=meanings), [(), (4,)], [0, 4], None, 1, 1)
    assert task.learn().log_evidence == 0
    eager = mt.Grammar(text, meanings=meanings | {"s": mt.lazy(lambda a, b, c: b())})
    with pytest.raises(IndexError, match="meaning of head in the program if x"):
        replace(task, grammar=eager).learn()


@pytest.mark.parametrize(("task", "cap"), [(QUANTIFIERS, 8), (LISTS, 7), (RECURSION, 6)])
def test_the_python_chain_has_the_exact_means(task, cap):
    task = replace(task, max_size=cap, reliability=0.3, outcomes=2)
    exact = task.learn()
    programs, shares = zip(*exact.most_probable(10_000), strict=True)
    draws = task.learn(method="mh", steps=20_000, chains=2).trace.posterior
    assert errors_from(np.dot(shares, [p.size for p in programs]), draws["size"]) < 4
    assert errors_from(np.dot(shares, exact.best(10_000)["score"]), draws["log_posterior"]) < 4


def flip():
    return bool(pyro.sample("flip", dist.Bernoulli(0.5)))


def strings(max_calls):
    return mt.Grammar(
        """
        s: "a" s "b" -> wrap | "(" s s ")" -> join | "." -> empty | "f" -> again
         | "if(" coin "," s "," s ")" -> if
        coin: "flip"
        """,
        meanings={
            "wrap": lambda s: f"a{s}b",
            "join": lambda a, b: a + b,
            "empty": lambda: "",
            "again": mt.RECURSE,
            "if": mt.IF,
            "coin": flip,
        },
        max_calls=max_calls,
    )


def test_a_random_recursive_program_is_summed_exactly():
    seen = ["", "ab", "aabb", "aaabbb", "aaaabbbb"]
    match = mt.NoisyMatch(seen, reliability=1, outcomes=1)
    posterior = mt.learn(strings(64), log_likelihood=match, max_size=5)
    assert set(posterior.top()["program"]) == {"if(flip,.,afb)", "if(flip,afb,.)"}
    assert posterior.best(1)["log_likelihood"][0] == pytest.approx(15 * math.log(0.5))
    predicted = posterior.predict().set_index("output")["probability"]
    assert predicted[mt.UNDEFINED] == pytest.approx(0.5**65, rel=1e-9, abs=0)


def test_the_budget_is_shared_by_random_branches():
    # A binary tree of k inner nodes takes 2k calls, and there are Catalan(k) of them.
    ends = sum(math.comb(2 * k, k) / (k + 1) * 0.5 ** (2 * k + 1) for k in range(11))
    posterior = mt.learn(strings(20), log_likelihood=[lambda s: -99.0 * (s != "")], max_size=6)
    program = "if(flip,.,(ff))"
    log_likelihood = posterior.score(program) - strings(20).log_prior(program)
    assert log_likelihood == pytest.approx(math.log(ends))


@pytest.mark.parametrize("runs", [1_000, 0], ids=["enumerated", "estimated"])
def test_the_chain_agrees_on_random_recursive_programs(runs, monkeypatch):
    monkeypatch.setattr(random_meanings, "_RUNS_BEFORE_ESTIMATING", runs)
    match = mt.NoisyMatch(["ab", ""], reliability=0.8, outcomes=4)
    options = {"log_likelihood": match, "max_size": 5}
    exact = mt.learn(strings(3), **options).most_probable(1_000)
    sampled = mt.learn(strings(3), method="mh", steps=8_000, chains=1, particles=2, **options)
    size = sum(program.size * share for program, share in exact)
    assert errors_from(size, sampled.trace.posterior["size"]) < 4


def test_a_bound_random_value_is_drawn_once_and_a_body_at_each_call():
    grammar = mt.Grammar(
        """
        s: "let " coin " in " bind{n, sum} -> let | "twice " bind{n, coin} -> twice
        sum: n "+" n
        n: VAR
        coin: "flip"
        """,
        meanings={
            "let": lambda value, f: f(value),
            "twice": lambda f: f(0) + f(0) + 10,
            "sum": lambda a, b: a + b,
            "coin": flip,
        },
    )
    table = mt.learn(grammar, log_likelihood=lambda value: 0.0).predict()
    expected = {0: 0.25, 2: 0.25, 10: 0.125, 11: 0.25, 12: 0.125}
    assert dict(table.itertuples(index=False)) == pytest.approx(expected)


def test_values_that_grow_at_each_call_do_not_hang_learning():
    for grow in (lambda a, b: a * b, lambda a, b: (a, b), lambda a, b: f"{a}{b}"):
        grammar = recursion(64, add=grow).without("dec")
        assert grammar.evaluate("f((x+x))", 3) is mt.UNDEFINED
        assert Task(grammar, [3], [3], 5, 0.9, 10).learn().top(1)["program"][0] == "x"
