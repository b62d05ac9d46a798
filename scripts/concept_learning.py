"""Infer a language of thought from how people learn concepts, and test it on other lists.

python scripts/concept_learning.py concept_learning.txt --out results

People saw sets of 1 to 5 objects, said which were "wudsy", and were then told. The file has no
header, and these columns: concept, list (L1 or L2), set, position, label, shape, colour, size, yes
and no. It is the data of Piantadosi, Tenenbaum and Goodman (2016), Psychological Review 123(4),
which is not part of this package. Each language is fitted to L1 and predicts L2.
"""

from __future__ import annotations

import argparse
import operator
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import xlogy

import mentalese as mt

Object = tuple[str, str, int]
"""A shape, a colour and a size. An input is a set, with the object that is asked about first."""

COLUMNS = ["concept", "list", "set", "position", "label", "shape", "colour", "size", "yes", "no"]
VALUES = {
    "list": ("L1", "L2"),
    "shape": ("circle", "rectangle", "triangle"),
    "colour": ("blue", "green", "yellow"),
    "size": ("1", "2", "3"),
}
SHAPE, COLOUR, SIZE = range(3)
FEATURES = {
    **{shape: (SHAPE, shape) for shape in VALUES["shape"]},
    **{colour: (COLOUR, colour) for colour in VALUES["colour"]},
    **{name: (SIZE, size) for size, name in enumerate(("small", "medium", "large"), 1)},
}
CONNECTIVES = {"and": operator.and_, "or": operator.or_, "iff": operator.eq, "implies": operator.le}
RELATIONS: dict[str, Callable[[Object, Object], bool]] = {
    "same_shape": lambda a, b: a[SHAPE] == b[SHAPE],
    "same_colour": lambda a, b: a[COLOUR] == b[COLOUR],
    "same_size": lambda a, b: a[SIZE] == b[SIZE],
    "larger": lambda a, b: a[SIZE] > b[SIZE],
    "smaller": lambda a, b: a[SIZE] < b[SIZE],
    "no_larger": lambda a, b: a[SIZE] <= b[SIZE],
    "no_smaller": lambda a, b: a[SIZE] >= b[SIZE],
}


QUANTIFIERS = {
    "some": lambda scene, holds: holds.any(axis=1),
    "some_other": lambda scene, holds: holds[:, 1:].any(axis=1),
    "all_others": lambda scene, holds: holds[:, 1:].all(axis=1),
    "no_other": lambda scene, holds: ~holds[:, 1:].any(axis=1),
}
MAX_SIZE = 9  # three features, or a quantifier over a feature and a relation
KEPT = 1000  # hypotheses an episode
DRAWS = 50
SHOWN_CONCEPTS = 3


def language(*, first_order: bool) -> mt.Grammar:
    """A `concept` is about the object x. Under a quantifier, a `property` is about an object y1."""
    rules: dict[str, list[str]] = {}
    meanings: dict[str, object] = {}

    def add(nonterminal: str, name: str, text: str, meaning: object) -> None:
        rules.setdefault(nonterminal, []).append(f"{text} -> {name}")
        if meaning is not None:
            meanings[name] = meaning

    def add_connectives(own: str, suffix: str) -> None:
        add(own, f"not{suffix}", f'"not " {own}', operator.not_)
        for name, meaning in CONNECTIVES.items():
            add(own, name + suffix, f'"(" {own} " {name} " {own} ")"', meaning)

    add("answer", "depends", "concept", lambda holds: holds)
    add("answer", "always", '"always"', lambda: True)
    add("answer", "never", '"never"', lambda: False)
    add_connectives("concept", "")
    for name, (at, value) in FEATURES.items():
        add("concept", name, f'"{name}(" x ")"', lambda x, at=at, value=value: x[0][at] == value)
    add("x", "x", '"x"', mt.INPUT)
    if first_order:
        for name, meaning in QUANTIFIERS.items():
            text = f'"{name}(" set ", " bind{{y, property}} ")"'
            add("concept", name, text, mt.over_arrays(meaning))
        add_connectives("property", "_y")
        for name, (at, value) in FEATURES.items():
            text = f'"{name}(" y ")"'
            add("property", f"{name}_y", text, lambda y, at=at, value=value: y[at] == value)
        for name, holds in RELATIONS.items():
            text = f'"{name}(" y ", " x ")"'
            add("property", name, text, lambda y, x, holds=holds: holds(y, x[0]))
        add("set", "set", '"S"', mt.INPUT)
        add("y", "y", "VAR", None)
    return mt.Grammar(
        "\n".join(f"{name}: {' | '.join(options)}" for name, options in rules.items()),
        meanings=meanings,
        name="first-order" if first_order else "Boolean",
        domains={"y": lambda scene: scene} if first_order else None,
    )


def read_lists(path: str) -> dict[str, pd.DataFrame]:
    """L1 and L2, each as `mt.Episodes.of` takes it."""
    try:
        table = pd.read_csv(path, sep=r"\s+", header=None, dtype=str, keep_default_na=False)
        table = table.set_axis(COLUMNS, axis=1)
        table = table.astype(dict.fromkeys(("set", "position", "yes", "no"), int))
    except (OSError, ValueError, OverflowError) as error:
        raise mt.DataError(f"cannot read {path} as {' '.join(COLUMNS)}: {error}") from None
    for column, known in VALUES.items():
        if strangers := sorted(set(table[column]) - set(known)):
            raise mt.DataError(f"{path}: {column} must be one of {known}, not {strangers[0]!r}")
    place = ["concept", "list", "set", "position"]
    if (twice := table.duplicated(place)).any():
        raise mt.DataError(
            f"{path} lists an object twice: {table.loc[twice, place].iloc[0].tolist()}"
        )
    table = table.sort_values(place, ignore_index=True)
    objects = list(zip(table["shape"], table["colour"], map(int, table["size"]), strict=True))
    scenes = table.groupby(place[:-1]).indices.values()
    inputs = {
        row: (objects[row], *sorted(objects[other] for other in scene if other != row))
        for scene in scenes
        for row in scene
    }
    table = table.assign(input=pd.Series(inputs), episode=table["concept"], trial=table["set"])
    lists = {}
    for name in VALUES["list"]:
        columns = ["episode", "trial", "position", "input", "label", "yes", "no"]
        lists[name] = table.loc[table["list"] == name, columns].reset_index(drop=True)
        if lists[name].empty:
            raise mt.DataError(f"{path} has no rows of list {name}")
    return lists


def predict(fit: mt.Fit, table: pd.DataFrame) -> pd.DataFrame:
    """The table with the chance of yes. Only the objects and their feedback reach the fit."""
    questions = mt.Episodes.of(table.assign(yes=1, no=1))
    answers = fit.responses(questions).query("response == 1").set_index("row")
    return table.assign(predicted=answers["predicted"])


def log_likelihoods(curve: pd.DataFrame) -> pd.Series:
    """That of each concept's responses."""
    each = xlogy(curve["yes"], curve["predicted"]) + xlogy(curve["no"], 1 - curve["predicted"])
    return each.groupby(curve["episode"]).sum()


def scores(curves: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Each language's held-out fit, and its gap from the first, with an error across concepts."""
    first, rows = log_likelihoods(next(iter(curves.values()))), {}
    for name, curve in curves.items():
        own, share = log_likelihoods(curve), curve["yes"] / (curve["yes"] + curve["no"])
        rows[name] = {
            "log_likelihood": own.sum(),
            "behind": (first - own).sum(),
            "se_behind": (first - own).std() * np.sqrt(len(own)),
            "r_squared": share.corr(curve["predicted"]) ** 2,
        }
    return pd.DataFrame(rows).T.rename_axis("language")


def draw(fit: mt.Fit, curves: dict[str, pd.DataFrame], out: Path) -> None:
    """The weights, the mean curve of each language, and the concepts that part them most."""
    figure = Figure((8, 6), layout="constrained")
    for ax, nonterminal in zip(figure.subplots(2), ("concept", "property"), strict=True):
        mt.plots.weights(fit, nonterminal, ax=ax)
    figure.savefig(out / "weights.png", dpi=150)

    figure = Figure((7, 2.4 * len(curves)), layout="constrained")
    for ax, (name, curve) in zip(figure.subplots(len(curves)), curves.items(), strict=True):
        mt.plots.learning_curve(curve, ax=ax).set(title=f"{name}, on L2", ylim=(0.4, 1))
    figure.savefig(out / "learning_curves.png", dpi=150)

    curve = curves["first-order"]
    gains = log_likelihoods(curve) - log_likelihoods(curves["Boolean"])
    concepts = gains.nlargest(SHOWN_CONCEPTS).index
    leaders = mt.leading_programs(
        fit, curve[curve["episode"].isin(concepts)].drop(columns="predicted")
    )
    figure = Figure((14, 3 * len(concepts)), layout="constrained")
    panels = figure.subplots(len(concepts), 2, squeeze=False)
    for (left, right), concept in zip(panels, concepts, strict=True):
        mt.plots.learning_curve(curve[curve["episode"] == concept], ax=left)
        left.set_title(concept, parse_math=False)
        mt.plots.leading_programs(leaders[leaders["episode"] == concept], ax=right)
    figure.savefig(out / "concepts.png", dpi=150)


def run(path: str, out: Path, seed: int, search: int) -> None:
    lists = read_lists(path)
    out.mkdir(parents=True, exist_ok=True)
    boolean = language(first_order=False)
    languages = {
        "first-order": language(first_order=True),
        "Boolean": boolean,
        "and, or, not": boolean.without(["iff", "implies"], name="and, or, not"),
    }
    fits, curves = {}, {}
    for name, grammar in languages.items():
        began, cpu_began = time.perf_counter(), time.process_time()
        episodes = mt.Episodes.of(lists["L1"], max_size=MAX_SIZE, search=search, kept=KEPT)
        fits[name] = mt.fit(episodes, grammar, draws=DRAWS, seed=seed)
        seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_began
        print(f"\n{name}: fitted in {seconds:.0f} s ({cpu_seconds:.0f} s of CPU)")
        print(*fits[name].notes, sep="\n")
        learner = (
            fits[name].summary().loc[list(fits[name].likelihood.priors), ["mean", "low", "high"]]
        )
        print(learner.to_string(float_format="{:.3f}".format), flush=True)
        curves[name] = predict(fits[name], lists["L2"])

    held_out = curves["first-order"].rename(columns={"episode": "concept", "trial": "set"})
    held_out[["concept", "set", "position", "predicted"]].to_csv(out / "held_out.csv", index=False)
    comparison = scores(curves)
    comparison.to_csv(out / "comparison.csv")
    print("\nOn L2", comparison.to_string(float_format="{:.3f}".format), sep="\n")
    fits["first-order"].save(out / "first-order", overwrite=True)
    draw(fits["first-order"], curves, out)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("path", metavar="FILE", help="the file of responses")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where to write")
    parser.add_argument("--seed", type=int, default=0, help="decides the search and the draws")
    parser.add_argument("--search", type=int, default=6000, help="steps an episode and round")
    options = parser.parse_args(arguments)
    try:
        run(options.path, options.out, options.seed, options.search)
    except (mt.MentaleseError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
