import math
from collections import Counter

import pytest
from cfg.brute_force import grammars
from hypothesis import given, settings
from learning.tasks import ARITHMETIC, BOOLEAN, FINITE, QUADRATIC, RECURSIVE, Task, joint

import mentalese as mt


@pytest.mark.parametrize(
    ("task", "program", "score"),
    [
        (ARITHMETIC, "0", -8.3186),
        (QUADRATIC, "(x*(1+x))", -14.6929),
        (BOOLEAN, "triangle(x)", -2.8855),
    ],
)
def test_scores(task, program, score):
    posterior = task.learn(max_size=5)
    assert posterior.score(program) == pytest.approx(score, abs=5e-5)
    best = posterior.best(10).set_index("program")
    assert best["score"][program] == pytest.approx(score, abs=5e-5)


@pytest.mark.parametrize(
    ("task", "count", "expected"),
    [
        (FINITE, 57, {"x+x": 0.37218, "x*2": 0.16541}),
        (RECURSIVE, 66, {"(x+x)": 0.55868, "x": 0.08311}),
    ],
)
def test_probabilities(task, count, expected):
    posterior = task.learn()
    top = posterior.top(1000)
    assert list(top.columns) == ["program", "probability"]
    assert len(top) == count
    for program, probability in expected.items():
        assert top.set_index("program")["probability"][program] == pytest.approx(
            probability, abs=5e-6
        )
        assert posterior.probability(program) == pytest.approx(probability, abs=5e-6)


def assert_agrees_with_brute_force(task, max_size):
    table = joint(task, max_size)
    evidence = sum(table.values())
    posterior = task.learn(max_size=max_size)
    assert posterior.log_evidence == pytest.approx(math.log(evidence), abs=1e-9)
    kept = sum(tree.prior(task.grammar) for tree in table)
    assert posterior.prior_left_out == pytest.approx(1 - kept, abs=1e-9)
    found = {p.productions: share for p, share in posterior.most_probable(len(table) + 1)}
    assert found == pytest.approx({t.names: w / evidence for t, w in table.items()}, rel=1e-9)
    ordered = sorted(found.values(), reverse=True)
    assert list(posterior.top(3)["probability"]) == pytest.approx(ordered[:3], rel=1e-9)


@pytest.mark.parametrize(
    ("task", "max_size"), [(FINITE, 5), (RECURSIVE, 8), (QUADRATIC, 4), (BOOLEAN, 6)]
)
def test_the_tasks_agree_with_brute_force(task, max_size):
    assert_agrees_with_brute_force(task, max_size)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(grammars())
def test_random_grammars_agree_with_brute_force(grammar):
    assert_agrees_with_brute_force(Task(grammar, [0, 2], [0, -2], 6, 0.8, 5), 6)


def test_the_quadratic_is_found():
    (program, _), *_ = QUADRATIC.learn(max_size=7).most_probable()
    assert [QUADRATIC.grammar.evaluate(program, x) for x in (20, 30)] == [420, 930]


def test_predictions_tell_apart_programs_that_agree_on_the_data():
    table = joint(ARITHMETIC, 4)
    posterior = ARITHMETIC.learn(max_size=4)
    for predicted, inputs in ((posterior.predict([0, 5]), [0, 5]), (posterior.predict(), [3])):
        expected = Counter()
        evidence = sum(table.values())
        for tree, weight in table.items():
            for x in inputs:
                expected[x, tree.value(ARITHMETIC.grammar, x)] += weight / evidence
        found = {(x, output): share for x, output, share in predicted.itertuples(index=False)}
        assert found == pytest.approx(dict(expected), rel=1e-9)


def test_a_program_past_the_cap_has_no_probability():
    assert RECURSIVE.learn().probability("-----x") == 0


def test_a_sum_too_large_points_to_mh():
    with pytest.raises(mt.LimitError, match='method="mh"'):
        QUADRATIC.learn()


def test_the_display_says_what_the_cap_leaves_out():
    page = RECURSIVE.learn(max_size=1)._repr_html_()
    assert "leaves out 0.333 of the prior" in page
    assert "log evidence" in page
