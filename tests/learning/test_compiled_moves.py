"""Each move alone must leave the exact posterior as it is.

A move alone may reach only some programs. A chain of it must then visit those in proportion to
their exact probabilities, within the error that its own batches show.
"""

from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from learning.binding_tasks import LISTS, QUANTIFIERS, RECURSION
from learning.tasks import FINITE, RECURSIVE

import mentalese as mt
from mentalese.inference.learning.compiled.chain import CompiledChain
from mentalese.inference.learning.compiled.moves import Mixture
from mentalese.inference.learning.compiled.structs import column
from mentalese.inference.learning.learning_task import LearningTask

REGENERATE, EDIT, EXCHANGE = Mixture(0.0, 0.0), Mixture(1.0, 0.0), Mixture(0.0, 1.0)
BATCHES, STEPS = 30, 15_000

SUMS = replace(RECURSIVE, max_size=7)
SCENES = replace(QUANTIFIERS, max_size=9, reliability=0.3)
MAPS = replace(LISTS, max_size=9, reliability=0.02)
CALLS = replace(RECURSION, max_size=7, reliability=0.1)
UNUSED, NESTED = "map(n1.1,xs)", "all(S,x1.some(S,x2.bigger(x1,x2)))"


def errors(task, start, mixture, temperatures=(1,), spoil=lambda chain: None):
    """In Monte Carlo errors: the mean size, and the shares of the ten commonest programs."""
    rules = task.grammar.rules
    posed = LearningTask(task.grammar, task.inputs, task.likelihood, task.max_size, 1)
    with closing(CompiledChain(posed, temperatures, 0, BATCHES * STEPS, mixture)) as chain:
        spoil(chain)
        chain.place(rules.encode(task.grammar.parse(start)))
        chain.advance([4 * STEPS])
        batches = []
        for _ in range(BATCHES):
            chain.forget_visits()
            chain.advance([STEPS])
            batches.append(chain.visits)
    exact = {rules.encode(program): share for program, share in task.learn().most_probable(10**5)}
    codes = [code for code, _ in sum(batches, Counter()).most_common()]
    assert len(codes) > 1
    due = np.array([exact[code] for code in codes])
    shares = np.array([[visits[code] for code in codes] for visits in batches]) / STEPS
    features = np.column_stack([list(map(len, codes)), np.eye(len(codes), min(len(codes), 10))])
    gaps = shares @ features - due @ features / due.sum()
    return np.abs(gaps.mean(axis=0)) / (gaps.std(axis=0, ddof=1) / BATCHES**0.5 + 1e-12)


@pytest.mark.parametrize(
    ("task", "start", "mixture"),
    [
        (FINITE, "x", REGENERATE),
        (SUMS, "x", REGENERATE),
        (SUMS, "x", EDIT),
        (SUMS, "(x+1)", EXCHANGE),
        (SCENES, NESTED, REGENERATE),
        (SCENES, NESTED, EDIT),
        (SCENES, "all(S,x1.some(S,x2.red(x1)))", EDIT),
        (SCENES, "all(S,x1.not(some(S,x2.red(x2))))", EXCHANGE),
        (MAPS, UNUSED, REGENERATE),
        (MAPS, UNUSED, EDIT),
        (MAPS, UNUSED, EXCHANGE),
        (MAPS, "map(n1.fold(n2.n3.(n2+n3),1,xs),xs)", EDIT),
        (CALLS, "x", REGENERATE),
        (CALLS, "x", EDIT),
        (CALLS, "x", EXCHANGE),
    ],
)
def test_a_move_alone_keeps_the_exact_posterior(task, start, mixture):
    assert errors(task, start, mixture).max() < 4


@pytest.mark.parametrize("task", [SUMS, MAPS])
def test_all_moves_with_tempering_keep_it(task):
    start = str(task.grammar.sample(max_size=3, seed=0))
    assert errors(replace(task, reliability=0.1), start, Mixture(), (1, 2, 5)).max() < 4


def test_a_ratio_that_is_wrong_by_a_tenth_would_be_seen():
    def spoil(chain):
        column(chain.evaluator.table.nonterminals, "log_wrappers")[:] += 0.1

    assert errors(SUMS, "x", EDIT, spoil=spoil).max() > 5


def test_a_prior_of_ones_own_is_not_tempered():
    posed = LearningTask(SUMS.grammar, SUMS.inputs, SUMS.likelihood, 5, 1)
    posed.log_prior = lambda program: -np.inf if "one" in program.productions else program.size / 2
    exact = {
        SUMS.grammar.rules.encode(program): share * np.exp(posed.log_prior(program))
        for program, share in SUMS.learn(max_size=5).most_probable(100)
    }
    with closing(CompiledChain(posed, (1, 3), 0, 300_000)) as chain:
        chain.start()
        chain.advance([300_000])
    visits, total = chain.visits, sum(exact.values())
    assert set(visits) == {code for code in exact if exact[code]}
    assert sum(abs(visits[code] / 300_000 - exact[code] / total) for code in exact) / 2 < 0.01


def test_a_production_of_weight_zero_is_never_proposed():
    grammar = SUMS.grammar.with_weights({"neg": 0})
    posterior = mt.learn(
        grammar, inputs=[1, 2], log_likelihood=SUMS.likelihood, max_size=7, method="mh"
    )
    assert not posterior.best(100)["program"].str.contains("-").any()
