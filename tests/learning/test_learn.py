"""What holds for both methods."""

import math
import random

import numpy as np
import pytest
from learning.tasks import ARITHMETIC, RECURSIVE

import mentalese as mt

SUMS = RECURSIVE.grammar


@pytest.fixture(params=["exact", "mh"])
def learn(request):
    defaults = {"inputs": [1, 2], "log_likelihood": RECURSIVE.likelihood, "max_size": 5}
    defaults |= {"method": request.param, "steps": 10_000, "chains": 1}
    return lambda grammar=SUMS, **options: mt.learn(grammar, **(defaults | options))


def with_meanings(**meanings):
    return mt.Grammar.from_dict(SUMS.to_dict(), {**SUMS.meanings, **meanings})


def test_a_plain_function_scores_the_outputs(learn):
    def score(outputs):
        return sum(math.log(0.05 + 0.5 * (a == b)) for a, b in zip(outputs, (2, 4), strict=True))

    assert learn(log_likelihood=score).top(3).round(9).equals(learn().top(3).round(9))


def test_two_thousand_data_points_have_a_finite_score(learn):
    inputs = np.arange(2000)
    match = mt.NoisyMatch(np.where(inputs % 2, 2 * inputs, -7), reliability=0.5, outcomes=10)
    posterior = learn(inputs=inputs, log_likelihood=match)
    expected = math.log(1 / 54) + 1000 * math.log(0.55 * 0.05)
    assert posterior.best(1)["score"][0] == pytest.approx(expected)
    # Three more programs within the cap double x, such as --(x+x), each with 1/36 of its prior.
    assert posterior.probability("(x+x)") == pytest.approx(36 / 39, abs=0.05)


def test_noiseless_data_that_no_program_fits_is_an_error(learn):
    with pytest.raises(mt.DataError, match="allow some noise"):
        learn(log_likelihood=mt.NoisyMatch([17, 0], reliability=1, outcomes=10))


def test_noiseless_data_leave_only_the_programs_that_fit(learn):
    posterior = learn(log_likelihood=mt.NoisyMatch([2, 4], reliability=1, outcomes=10), max_size=4)
    assert posterior.top().values.tolist() == [["(x+x)", pytest.approx(1)]]


def test_the_likelihood_sees_undefined_values(learn):
    def wants_undefined(outputs):
        return 0.0 if outputs[0] is mt.UNDEFINED else -math.inf

    posterior = learn(ARITHMETIC.grammar, log_likelihood=wants_undefined, max_size=3, steps=50_000)
    assert posterior.top(1)["program"][0] == "(0/0)"
    assert posterior.predict([9]).values.tolist() == [[9, mt.UNDEFINED, pytest.approx(1)]]


def test_a_meanings_exception_names_the_program(learn):
    with pytest.raises(ValueError, match=r"meaning of neg in the program .*-"):
        learn(with_meanings(neg=lambda a: int("minus")))


def test_a_likelihoods_exception_names_the_program(learn):
    with pytest.raises(KeyError, match=r"likelihood of the program -1$"):
        learn(log_likelihood=lambda out: {(1, 2): 0, (1, 1): 0, (-1, -2): 0}[out], max_size=2)


def test_arrays_are_values(learn):
    arrays = with_meanings(one=lambda: np.ones(2))
    match = mt.NoisyMatch([[2, 4]], reliability=0.9, outcomes=10)
    posterior = learn(arrays, inputs=[np.array([1, 2])], log_likelihood=match)
    assert posterior.top(1)["program"][0] == "(x+x)"
    assert posterior.predict([np.array([3, 4])])["output"][0].tolist() == [6, 8]


def test_impure_meanings_are_refused(learn):
    with pytest.raises(mt.LanguageError, match=r"make random choices with pyro\.sample"):
        learn(with_meanings(one=random.random))
    in_place = with_meanings(one=lambda: np.ones(2), add=lambda a, b: np.add(a, b, out=a))
    with pytest.raises(mt.LanguageError, match="add changed an argument in place"):
        learn(in_place, inputs=[np.ones(2), np.ones(2)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grammar": "geo"}, "takes a Grammar"),
        ({"grammar": mt.Grammar('s: "a"')}, "no meanings"),
        ({"inputs": None}, "need inputs"),
        ({"inputs": []}, "inputs is empty"),
        ({"inputs": 3}, "must be a list"),
        ({"inputs": {1, 2}}, "must be a list"),
        ({"inputs": [1, 2, 3]}, "3 inputs but 2 observations"),
        ({"log_likelihood": [2, 4]}, "must be a function"),
        ({"log_likelihood": lambda outputs: math.nan}, "not nan"),
        ({"log_likelihood": lambda outputs: math.inf}, "not inf"),
        ({"log_likelihood": lambda outputs: None}, "not None"),
        ({"max_size": None}, "max_size must be given"),
        ({"max_size": 0}, "max_size must be a whole number"),
        ({"method": "exakt"}, "did you mean 'exact'"),
        ({"method": "mh", "steps": 0}, "steps"),
        ({"method": "mh", "chains": 1.5}, "chains"),
        ({"method": "mh", "particles": 0}, "particles"),
        ({"method": "mh", "temperatures": (2, 4)}, "rise from 1"),
        ({"method": "mh", "temperatures": 4}, "rise from 1"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_bad_argument_is_named(learn, options, message):
    with pytest.raises(mt.MentaleseError, match=message):
        learn(**options)
