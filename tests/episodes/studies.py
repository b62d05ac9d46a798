"""Small languages and studies, and the learner computed one program and one trial at a time."""

import itertools
import operator
import warnings

import numpy as np
import pandas as pd

import mentalese as mt

OBJECTS = list(itertools.product([False, True], repeat=3))
FEATURES = {"red": 0, "round": 1, "big": 2}
LEARNER = {
    "noise": (0.15, 0.05),
    "decay": 0.5,
    "lapse": 0.1,
    "baseline": 0.3,
    "prior_exponent": 1.0,
    "response_exponent": 0.7,
}

_FEATURES = " | ".join(f'"{name}" x -> {name}' for name in FEATURES)
_MEANINGS = {name: operator.itemgetter(at) for name, at in FEATURES.items()} | {"x": mt.INPUT}
_CONNECTIVES = {"and": operator.and_, "or": operator.or_, "not": operator.not_}
BOOLEAN = mt.Grammar(
    f's: "(" s "&" s ")" -> and | "(" s "|" s ")" -> or | "~" s -> not | {_FEATURES}\nx: "."',
    meanings=_MEANINGS | _CONNECTIVES,
    weights={"and": 0.16, "or": 0.1, "not": 0.12, "red": 0.32, "round": 0.2, "big": 0.1},
)
FINITE = mt.Grammar(
    f's: f -> one | f "&" f -> and | f "|" f -> or | "~" f -> not\nf: {_FEATURES}\nx: "."',
    meanings=_MEANINGS | _CONNECTIVES | {"one": lambda f: f},
    weights={"one": 0.5, "and": 0.3, "or": 0.0001, "not": 0.2, "red": 5, "round": 3, "big": 2},
)


def scenes(arrays=False, domains=True):
    """An input is a tuple of sizes, with the object that is asked about first."""
    meanings = {
        "some": lambda members, holds: any(map(holds, members)),
        "one": lambda members, holds: sum(map(holds, members)) == 1,
        "and": operator.and_,
        "not": operator.not_,
        "larger": operator.gt,
        "odd": lambda size: size % 2 == 1,
    }
    if arrays:
        meanings["some"] = lambda members, holds: holds.any(axis=1)
        meanings["one"] = lambda members, holds: holds.sum(axis=1) == 1
        meanings["not"] = np.logical_not
        meanings = {name: mt.over_arrays(meaning) for name, meaning in meanings.items()}
    return mt.Grammar(
        """
        s: "some(" set "," bind{n, s} ")" -> some | "one(" set "," bind{n, s} ")" -> one
         | "(" s "&" s ")" -> and | "~" s -> not | n ">" n -> larger | "odd " n -> odd
        set: "S" -> scene | "others " input -> others
        n: VAR -> var | "first " input -> first
        input: "I"
        """,
        meanings=meanings
        | {"scene": mt.INPUT, "input": mt.INPUT, "others": lambda s: s[1:], "first": first_of},
        weights={"larger": 3, "odd": 3},
        domains={"n": lambda scene: scene} if domains else None,
    )


def first_of(scene):
    return scene[0]


def trials(grammar, concepts, inputs, length, seed=0):
    """An episode for each concept, with one to three objects a trial."""
    rng, rows = np.random.default_rng(seed), []
    for episode, concept in enumerate(concepts):
        program = grammar.parse(concept)
        truths = [bool(grammar.evaluate(program, given)) for given in inputs]
        for trial in range(1, length + 1):
            for at in rng.integers(len(inputs), size=rng.integers(1, 4)):
                rows.append((f"e{episode}", trial, inputs[at], truths[at]))
    return pd.DataFrame(rows, columns=["episode", "trial", "input", "label"])


def answered(table, chances, people, seed=0):
    yes = np.random.default_rng(seed).binomial(people, chances)
    return table.assign(yes=yes, no=people - yes)


def obvious_curve(grammar, table, max_size, **learner):
    programs = list(grammar.enumerate(max_size=max_size))
    priors = np.exp([learner["prior_exponent"] * grammar.log_prior(p) for p in programs])
    says = {
        given: np.array([grammar.evaluate(program, given) is True for program in programs])
        for given in set(table["input"])
    }
    (false_no, false_yes), g, lapse = (learner[n] for n in ("noise", "response_exponent", "lapse"))
    predicted = []
    for row in table.itertuples():
        weights = priors.copy()
        for past in table[
            (table["episode"] == row.episode) & (table["trial"] < row.trial)
        ].itertuples():
            yes = np.where(says[past.input], 1 - false_no, false_yes)
            weights *= (yes if past.label else 1 - yes) ** (
                (row.trial - past.trial) ** -learner["decay"]
            )
        yes, no = (weights[says[row.input] == answer].sum() ** g for answer in (True, False))
        predicted.append((1 - lapse) * yes / (yes + no) + lapse * learner["baseline"])
    return np.array(predicted)


def quiet_fit(data, grammar, **options):
    """Its warnings stay in `fit.warnings`."""
    with warnings.catch_warnings(action="ignore", category=mt.MentaleseWarning):
        return mt.fit(data, grammar, **{"draws": 40, "progress": False, "jobs": 1, **options})
