import math
import warnings

import numpy as np
import pytest
from learning.tasks import (
    BOOLEAN,
    FINITE,
    QUADRATIC,
    RECURSIVE,
    Task,
    errors_from,
    total_variation,
)
from pyro.infer import MCMC

import mentalese as mt
from mentalese.grammar.cfg import interpreter
from mentalese.inference.learning import program_scores
from mentalese.inference.learning.learning_task import LearningTask
from mentalese.inference.learning.subtree_kernel import SubtreeKernel
from mentalese.inference.traces import az


@pytest.mark.parametrize("task", [FINITE, RECURSIVE])
@pytest.mark.parametrize("temperatures", [(1,), (1, 2, 5)])
def test_one_chain_is_near_the_exact_posterior(task, temperatures):
    sampled = task.learn(method="mh", steps=100_000, chains=1, temperatures=temperatures)
    assert total_variation(sampled, task.learn()) <= 0.02
    assert sampled.top(1000)["probability"].sum() == pytest.approx(1)
    assert (sampled.swap_rate > 0) == (len(temperatures) > 1)


@pytest.mark.parametrize("temperatures", [(1,), (1, 3)])
def test_the_trace_has_the_exact_means(temperatures):
    exact = BOOLEAN.learn(max_size=6)
    programs, shares = zip(*exact.most_probable(10_000), strict=True)
    sampled = BOOLEAN.learn(max_size=6, method="mh", steps=20_000, temperatures=temperatures)
    draws = sampled.trace.posterior
    assert errors_from(np.dot(shares, [p.size for p in programs]), draws["size"]) < 4
    assert errors_from(np.dot(shares, exact.best(10_000)["score"]), draws["log_posterior"]) < 4
    assert list(az.summary(sampled.trace).index) == ["log_posterior", "size"]


def test_a_grammar_that_seldom_ends_is_sampled_within_the_cap():
    grammar = RECURSIVE.grammar.with_weights({"add": 12})
    task = Task(grammar, [1, 2], [2, 4], 5, 0.5, 10)
    assert total_variation(task.learn(method="mh"), task.learn()) < 0.02


def test_the_best_programs_and_predictions_are_those_of_the_exact_posterior():
    exact, sampled = RECURSIVE.learn(), RECURSIVE.learn(method="mh", steps=50_000)
    assert list(sampled.best(20)["score"]) == pytest.approx(list(exact.best(20)["score"]))
    assert sampled.probability("(x+x)") == sampled.top(1)["probability"][0]
    one, other = (p.predict([7]).set_index("output")["probability"] for p in (exact, sampled))
    assert one.sub(other, fill_value=0).abs().sum() < 0.03


def test_the_quadratic_is_found():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mt.MentaleseWarning)
        posterior = QUADRATIC.learn(method="mh", steps=150_000, chains=2)
    assert posterior.best(1)["score"][0] == pytest.approx(-14.6929, abs=5e-5)


def test_equal_seeds_give_equal_results_on_any_number_of_workers():
    runs = [
        RECURSIVE.learn(method="mh", steps=5_000, chains=2, seed=seed, jobs=jobs)
        for seed, jobs in [(1, 1), (1, 1), (1, 2), (2, 1)]
    ]
    assert [runs[0].top(50).equals(run.top(50)) for run in runs[1:]] == [True, True, False]
    sizes = runs[0].trace.posterior["size"].values
    assert (sizes[0] != sizes[1]).any()


def test_forgetting_cached_values_changes_nothing(monkeypatch):
    remembering = BOOLEAN.learn(method="mh", steps=5_000, chains=1)
    monkeypatch.setattr(interpreter, "_MAX_SUBTREES", 5)
    monkeypatch.setattr(program_scores, "_MAX_SCORES", 5)
    forgetting = BOOLEAN.learn(method="mh", steps=5_000, chains=1)
    assert forgetting.top(100).equals(remembering.top(100))


def test_a_subtree_is_computed_once():
    calls = []
    meanings = {**RECURSIVE.grammar.meanings, "add": lambda a, b: calls.append(1) or a + b}
    grammar = mt.Grammar.from_dict(RECURSIVE.grammar.to_dict(), meanings)
    Task(grammar, [1, 2], [2, 4], 5, 0.5, 10).learn(method="mh", steps=20_000, chains=1)
    assert len(calls) < 200


def test_every_step_is_counted_when_draws_are_thinned():
    posterior = RECURSIVE.learn(method="mh", steps=12_345, chains=1)
    visits = posterior.top(100)["probability"] * 12_345
    assert visits.round().sum() == 12_345
    assert np.allclose(visits, visits.round())
    assert posterior.trace.posterior["size"].shape == (1, 1000)
    assert 0 < posterior.acceptance_rate < 1


def test_a_chain_stuck_in_one_of_two_equal_modes_is_reported():
    # The modes are joined only through the root, which almost never proposes either.
    grammar = mt.Grammar(
        's: d d d\nd: "0" -> zero | "1" -> one | "2" -> two',
        meanings={"s": lambda *d: d, "zero": lambda: 0, "one": lambda: 1, "two": lambda: 2},
        weights={"zero": 0.07, "one": 0.07},
    )

    def two_modes(digits):
        return 0.0 if digits in [(0, 0, 0), (1, 1, 1)] else -50.0

    with pytest.warns(mt.MentaleseWarning, match="out of proportion to the scores"):
        mt.learn(
            grammar, log_likelihood=two_modes, method="mh", steps=10_000, warmup=50_000, chains=1
        )
    tempered = mt.learn(
        grammar, log_likelihood=two_modes, method="mh", chains=2, temperatures=(1, 5, 10, 20)
    )
    assert tempered.probability("000") == pytest.approx(0.5, abs=0.1)


def test_pyro_drives_the_kernel():
    task = LearningTask(RECURSIVE.grammar, [1, 2], RECURSIVE.likelihood, 5, 1)
    mcmc = MCMC(SubtreeKernel(task, [1] * 300, [1.0], 0), 200, 100, disable_progbar=True)
    mcmc.run()
    assert mcmc.get_samples()["log_posterior"].max() == pytest.approx(math.log(0.55**2 / 54))
    assert set(mcmc.diagnostics()) == {"log_posterior", "size"}


def test_plain_metropolis_hastings_corrects_a_lopsided_proposal():
    weights = [1, 2, 3, 4]
    states = mt.metropolis_hastings(
        lambda k: math.log(weights[k]),
        0,
        lambda k, rng: (k + (1 if rng.random() < 0.8 else -1)) % 4,
        log_proposal=lambda old, new: math.log(0.8 if (new - old) % 4 == 1 else 0.2),
        steps=40_000,
    )
    assert all(errors_from(weights[k] / 10, np.equal(states, k)) < 4 for k in range(4))


@pytest.mark.parametrize(
    ("height", "message"), [(-math.inf, "zero at the start"), (math.nan, "nan")]
)
def test_plain_metropolis_hastings_refuses_a_bad_density(height, message):
    with pytest.raises(mt.ModelError, match=message):
        mt.metropolis_hastings(lambda x: height, 0, lambda x, rng: x)
