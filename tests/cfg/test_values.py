import math
import random
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from cfg.brute_force import grammars, trees
from hypothesis import given, settings

import mentalese as mt
from mentalese.grammar.cfg import value_levels as levels
from mentalese.grammar.cfg.value_forest import value_forest
from mentalese.grammar.forest import Numbering, Ranking, Weights


@dataclass
class Box:
    content: object


class Opaque:
    """Equal by content, and with no hash."""

    def __init__(self, content):
        self.content = content

    def __eq__(self, other):
        return self.content == other.content


def constants(*values):
    text = "s: " + " | ".join(f'"{at}" -> c{at}' for at in range(len(values)))
    meanings = {f"c{at}": lambda value=value: value for at, value in enumerate(values)}
    return value_forest(mt.Grammar(text, meanings=meanings), None, None)


def binary(combine, leaf=mt.INPUT):
    text = 's: "(" s "," s ")" -> join | "x" -> leaf | "1" -> one'
    return mt.Grammar(text, meanings={"join": combine, "leaf": leaf, "one": lambda: 1})


@settings(derandomize=True, deadline=None, max_examples=100)
@given(grammars())
def test_values_agree_with_brute_force(grammar):
    inputs = [0, 3, -1.0, 3]
    expected = defaultdict(list)
    for tree in trees(grammar, 7):
        expected[repr(tuple(tree.value(grammar, x) for x in inputs))].append(tree)
    merged = value_forest(grammar, inputs, 7)
    assert sorted(map(repr, merged.values)) == sorted(expected)
    groups = [expected[repr(value)] for value in merged.values]
    assert Numbering(merged.forest).counts == [len(group) for group in groups]
    weights = np.exp(Weights(merged.forest, grammar.productions.log_theta()).log_totals)
    assert weights == pytest.approx([sum(t.prior(grammar) for t in g) for g in groups], rel=1e-12)
    for winner, group in zip(Ranking.by_size(merged.forest).winners(), groups, strict=True):
        assert winner.productions in [tree.names for tree in group]
        assert winner.size == len(group[0].names)


def test_working_in_chunks_changes_nothing(monkeypatch):
    grammar = binary(lambda a, b: a - b / 2)
    whole = value_forest(grammar, [1, 2, 3], 7)
    monkeypatch.setattr(levels, "_CELLS_AT_ONCE", 7)
    monkeypatch.setattr(levels, "_CALLS_AT_ONCE", 2)
    parts = value_forest(grammar, [1, 2, 3], 7)
    assert parts.values == whole.values
    assert Numbering(parts.forest).counts == Numbering(whole.forest).counts


@pytest.mark.parametrize(
    "values",
    [
        (1, 1.0, True, "1", np.int64(1), (1,), (1.0,), [1]),
        (0.0, -0.0, (0.0,), (-0.0,)),
        ({1}, {1.0}, frozenset({1}), {1: 2}, {1: 2.0}),
        (np.zeros(2), np.zeros((1, 2)), np.zeros(2, dtype=int), np.array([0.0, 1.0])),
        (Box(1), Box(1.0), Decimal("1.0"), Decimal("1.00"), Opaque(1), Opaque(1.0)),
    ],
)
def test_values_that_can_behave_differently_are_kept_apart(values):
    assert len(constants(*values).values) == len(values)


@pytest.mark.parametrize(
    "make",
    [
        lambda: float("nan"),
        lambda: (1.5, [float("nan")]),
        lambda: {1, (2, 3)},
        lambda: np.array([1.0, np.nan]),
        lambda: torch.ones(2),
        lambda: Box([1]),
    ],
)
def test_values_that_are_the_same_are_merged(make):
    assert Numbering(constants(make(), make()).forest).counts == [2]


def test_a_users_value_is_found_whatever_its_type():
    merged = constants(2, 2.0, frozenset({1, 2}), np.array([1, 2]), math.nan, "2", Opaque(1))
    asked = [np.int64(2), {2, 1}, range(1, 3), [1, 2], float("nan"), "2", Opaque(1), 3]
    assert [merged.find(value) for value in asked] == [[0, 1], [2], [2], [3], [4], [5], [6], []]
    found = merged.grouped([merged.find(one) for one in asked])
    assert Numbering(found).counts == [
        2,
        1,
        1,
        1,
        1,
        1,
        1,
        0,
    ]


def test_numpy_inputs_become_plain_numbers():
    merged = value_forest(binary(lambda a, b: a / b), np.array([0, 2]), 3)
    assert merged.find([mt.UNDEFINED, 0.5])


def test_few_values_reach_large_sizes():
    merged = value_forest(binary(lambda a, b: (a + b) % 2), [0], 61)
    expected = sum(math.comb(2 * n, n) // (n + 1) * 2 ** (n + 1) for n in range(31))
    assert sum(Numbering(merged.forest).counts) == expected


def test_a_forest_too_large_is_refused_before_most_of_the_work():
    calls = []
    grammar = binary(lambda a, b: calls.append(1) or hash((a, b)))
    with pytest.raises(mt.LimitError, match="lower max_size"):
        value_forest(grammar, [0], 41)
    assert len(calls) < 20_000


def test_values_too_large_are_refused(monkeypatch):
    monkeypatch.setattr(levels, "MAX_VALUE_BYTES", 100_000)
    with pytest.raises(mt.LimitError, match="values would pass"):
        value_forest(binary(lambda a, b: f"{a}{b}" * 10), [0], 9)


def test_an_exception_names_a_program_that_raises_it():
    grammar = binary(lambda a, b: {(0, 0): 0, (0, 1): 0, (1, 0): 2, (1, 1): 0}[a, b])
    with pytest.raises(KeyError, match="join in the program") as caught:
        value_forest(grammar, [0], 5)
    named = caught.value.__notes__[0].split()[-1]
    with pytest.raises(KeyError) as again:
        grammar.evaluate(named, 0)
    assert again.value.args == caught.value.args


def _late_change(a, b):
    if isinstance(a, list) and len(str(a)) > 22:
        a.pop()
    return [str(a), b]


@pytest.mark.parametrize(
    ("grammar", "message"),
    [
        (binary(lambda a, b: a.append(b), leaf=list), "join changed an argument in place"),
        (binary(_late_change, leaf=list), "in place"),
        (binary(max, leaf=random.random), "leaf gave two results"),
        (binary(max, leaf=lambda: pyro.sample("coin", dist.Bernoulli(0.5))), "'coin' was sampled"),
    ],
)
def test_meanings_that_are_not_pure_are_refused(grammar, message):
    with pytest.raises(mt.MentaleseError, match=message):
        value_forest(grammar, None, 9)
