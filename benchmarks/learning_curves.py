"""Fits to simulated learners: what is recovered, and the cost at ten times the episodes."""

import itertools
import operator
import resource
import time
import warnings

import numpy as np
import pandas as pd
from measure import in_fresh_process

import mentalese as mt

FEATURES = ("red", "round", "big", "striped", "shiny")
CONNECTIVES = {"and": 0.16, "or": 0.1, "not": 0.12}
LEARNER = {
    "false_no": 0.18,
    "false_yes": 0.03,
    "decay": 0.6,
    "lapse": 0.12,
    "baseline": 0.2,
    "response_exponent": 0.6,
}
TRIALS, OBJECTS_A_TRIAL, PEOPLE = 25, 3, 25


def boolean_language() -> mt.Grammar:
    features = " | ".join(f'"{name}" x -> {name}' for name in FEATURES)
    return mt.Grammar(
        f's: "(" s "&" s ")" -> and | "(" s "|" s ")" -> or | "~" s -> not | {features}\nx: "."',
        meanings={name: operator.itemgetter(at) for at, name in enumerate(FEATURES)}
        | {"and": operator.and_, "or": operator.or_, "not": operator.not_, "x": mt.INPUT},
        weights=CONNECTIVES | dict(zip(FEATURES, (0.2, 0.16, 0.12, 0.08, 0.06), strict=True)),
    )


def simulate(episodes: int, seed: int) -> pd.DataFrame:
    """The people list programs to size 10, and have a search and a tail of their own."""
    grammar, rng = boolean_language(), np.random.default_rng(seed)
    objects = list(itertools.product([False, True], repeat=len(FEATURES)))
    concepts, rows = grammar.with_weights(dict.fromkeys(CONNECTIVES, 0.25)), []
    for episode in range(episodes):
        concept = concepts.sample(max_size=11, seed=rng)
        labels = [grammar.evaluate(concept, one) for one in objects]
        for at, drawn in enumerate(rng.integers(len(objects), size=TRIALS * OBJECTS_A_TRIAL)):
            rows.append((episode, at // OBJECTS_A_TRIAL + 1, objects[drawn], labels[drawn]))
    table = pd.DataFrame(rows, columns=["episode", "trial", "input", "label"])
    learner = {name: value for name, value in LEARNER.items() if not name.startswith("false")}
    curve = mt.learning_curve(
        grammar,
        mt.Episodes.of(table, max_size=10, search=500, tail=200_000),
        noise=(LEARNER["false_no"], LEARNER["false_yes"]),
        seed=1000 + seed,
        **learner,
    )
    yes = rng.binomial(PEOPLE, curve["predicted"])
    return table.assign(yes=yes, no=PEOPLE - yes)


def fit(table: pd.DataFrame, **options: int) -> pd.Series:
    warnings.simplefilter("ignore", mt.MentaleseWarning)  # the truncated set is so on purpose
    episodes = mt.Episodes.of(table, max_size=6, **options)
    means = mt.fit(episodes, boolean_language(), prior_exponent=1, draws=50).summary()["mean"]
    return pd.Series({"connectives": means[list(CONNECTIVES)].sum(), **means[list(LEARNER)]})


def timed_fit(table: pd.DataFrame) -> tuple[pd.Series, float, float]:
    """The estimates, the CPU seconds, and the megabytes by which peak memory grew."""
    fit(table[:TRIALS])  # so that imports and loading compiled code are not counted
    began, held = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    means = fit(table, search=500, tail=30_000)
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - held
    return means, time.process_time() - began, grown / 1024


def main(episodes: int = 100, seed: int = 0) -> None:
    table = simulate(episodes, seed)
    rows = {"truth": pd.Series({"connectives": sum(CONNECTIVES.values()), **LEARNER})}
    for count in (episodes // 10, episodes):
        (means, seconds, megabytes), cost = in_fresh_process(
            timed_fit, table[table["episode"] < count]
        )
        rows[f"{count} episodes"] = means
        print(f"{count} episodes: {seconds:.1f} s of CPU, {megabytes:.0f} MB more; in all {cost}")
    rows[f"{episodes}, listed only"] = fit(table)
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
