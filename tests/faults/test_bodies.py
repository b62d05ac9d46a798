"""Faults in the user's code that a body, a listing or a memo could hide."""

import math
import random

import pytest

import mentalese as mt
from mentalese.inference.learning import running_chains

WAYS = {
    "exact": {},
    "python": {"method": "mh", "kernel": "python", "steps": 300, "chains": 1},
    "compiled": {"method": "mh", "kernel": "compiled", "steps": 300, "chains": 1},
}


def flat(outputs):
    return 0.0


def letting(meaning):
    return mt.Grammar(
        's: "let(" s "," bind{v, s} ")" -> let | v -> use | "0" -> zero | "1" -> one\nv: VAR',
        meanings={"let": meaning, "use": lambda v: v, "zero": lambda: 0, "one": lambda: 1},
    )


@pytest.mark.parametrize("way", WAYS)
def test_stop_iteration_in_a_body_does_not_end_the_loop_around_it(way):
    grammar = mt.Grammar(
        's: "all(" set "," bind{x, b} ")"\nset: "S"\nb: "first(" x ")"\nx: VAR',
        meanings={
            "s": lambda items, body: all(map(body, items)),
            "set": mt.INPUT,
            "b": lambda items: next(iter(items)),
        },
    )
    with pytest.raises(RuntimeError, match="a meaning raised StopIteration") as caught:
        mt.learn(grammar, inputs=[((), (False,))], log_likelihood=flat, **WAYS[way])
    assert "all(S,x1.first(x1))" in caught.value.__notes__[0]


def test_stop_iteration_in_a_prior_does_not_cut_the_listing_short():
    def prior(program):
        return 0.0 if program.size < 4 else next(iter(()))

    with pytest.raises(RuntimeError, match="StopIteration"):
        mt.learn(letting(lambda a, f: f(a)), log_likelihood=flat, log_prior=prior, max_size=5)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", ["branch", "bound value", "result"])
def test_a_meaning_that_takes_functions_cannot_be_random_in_secret(kind, way):
    draw = random.Random(0).random
    meanings = {
        "branch": mt.lazy(lambda a, body: a() if draw() < 0.5 else body(0)),
        "bound value": lambda a, body: body(draw()),
        "result": lambda a, body: body(a) + draw(),
    }
    with pytest.raises(mt.LanguageError, match=r"let .* two .*pyro\.sample"):
        mt.learn(letting(meanings[kind]), log_likelihood=flat, max_size=7, **WAYS[way])


def test_a_meaning_may_change_a_list_of_its_own_between_calls_of_its_body():
    def grow(first, body):
        items = [first]
        body(items)
        items.append(first)
        return len(items)

    grammar = mt.Grammar(
        's: "grow(" n "," bind{v, n} ")"\nn: "0" -> zero | "len(" v ")" -> len\nv: VAR',
        meanings={"s": grow, "zero": lambda: 0, "len": len},
    )
    assert mt.learn(grammar, log_likelihood=flat).predict()["output"].tolist() == [2]


@pytest.mark.parametrize("way", WAYS)
def test_what_a_prior_forbids_is_never_run(way):
    ran = []
    grammar = mt.Grammar(
        's: "slow(" s ")" -> slow | "0" -> zero | "1" -> one',
        meanings={"slow": ran.append, "zero": lambda: 0, "one": lambda: 1},
    )

    def prior(program):
        return -math.inf if "slow" in program.productions else 0.0

    options = WAYS[way] | {"steps": 3_000}
    posterior = mt.learn(grammar, log_likelihood=flat, log_prior=prior, max_size=4, **options)
    assert set(posterior.top()["program"]) == {"0", "1"}
    assert not ran


def test_a_long_run_is_left_to_python_if_a_meaning_catches_the_error_of_its_body(monkeypatch):
    def or_else(attempt, default):
        try:
            return attempt()
        except IndexError:
            return default()

    grammar = mt.Grammar(
        's: "try(" head "," zero ")"\nhead: "head(" xs ")"\nxs: "xs"\nzero: "0"',
        meanings={"s": mt.lazy(or_else), "head": lambda xs: xs[0], "xs": mt.INPUT, "zero": int},
    )
    task = {"inputs": [(), (3,)], "log_likelihood": flat}
    with pytest.raises(mt.ModelError, match="catches the IndexError"):
        mt.learn(grammar, method="merge", **task)
    monkeypatch.setattr(running_chains, "COMPILED_FROM", 0)
    posterior = mt.learn(grammar, method="mh", steps=100, chains=1, **task)
    assert "python kernel, since a meaning catches" in repr(posterior)
    assert posterior.predict()["output"].tolist() == [0, 3]
