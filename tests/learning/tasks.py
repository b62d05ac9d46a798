"""The benchmark's tasks, and two that are small enough to list."""

import runpy
from pathlib import Path

import numpy as np
from cfg.brute_force import trees

import mentalese as mt

ROOT = Path(__file__).parents[2]
_standard = runpy.run_path(str(ROOT / "benchmarks" / "learning_tasks.py"))
Task, ARITHMETIC, QUADRATIC, BOOLEAN = (
    _standard[name] for name in ("Task", "ARITHMETIC", "QUADRATIC", "BOOLEAN")
)

_MEANINGS = {"add": lambda a, b: a + b, "neg": lambda a: -a, "x": mt.INPUT, "one": lambda: 1}
_FINITE = mt.Grammar(
    """
    s: t "+" t -> add | t "*" a -> times | a -> atom
    t: "-" a -> neg | a -> plain
    a: "x" -> x | "1" -> one | "2" -> two
    """,
    meanings={
        **_MEANINGS,
        "times": lambda a, b: a * b,
        "atom": lambda a: a,
        "plain": lambda a: a,
        "two": lambda: 2,
    },
    weights={"atom": 2, "plain": 3, "x": 3, "one": 2},
)
_RECURSIVE = mt.Grammar(
    's: "(" s "+" s ")" -> add | "-" s -> neg | "x" -> x | "1" -> one',
    meanings=_MEANINGS,
    weights={"x": 2, "one": 2},
)
FINITE = Task(_FINITE, [1, 2], [2, 4], None, 0.5, 10)
RECURSIVE = Task(_RECURSIVE, [1, 2], [2, 4], 5, 0.5, 10)


def joint(task, max_size=None):
    """Each program's tree, with its prior times its likelihood."""
    guess = (1 - task.reliability) / task.outcomes
    table = {}
    for tree in trees(task.grammar, max_size or task.max_size or 5):
        table[tree] = tree.prior(task.grammar)
        for given, seen in zip(task.inputs, task.observed, strict=True):
            table[tree] *= guess + task.reliability * (tree.value(task.grammar, given) == seen)
    return table


def total_variation(one, other):
    tables = [dict(posterior.most_probable(10_000)) for posterior in (one, other)]
    return sum(abs(tables[0].get(p, 0) - tables[1].get(p, 0)) for p in tables[0] | tables[1]) / 2


def errors_from(exact, series):
    """How far the mean of a chain is from `exact`, in its own Monte Carlo errors."""
    from mentalese.inference.traces import az

    series = np.atleast_2d(np.asarray(series, dtype=float))
    return abs(series.mean() - exact) / float(np.squeeze(az.mcse(series)))
