"""The likelihoods of a `Grammar`'s strings and concepts."""

from __future__ import annotations

from functools import partial

import numpy as np

from mentalese.grammar.cfg import Grammar
from mentalese.grammar.cfg.rule_analysis import terminating
from mentalese.grammar.cfg.string_forest import string_forest
from mentalese.grammar.cfg.value_forest import value_forest
from mentalese.grammar.errors import DataError
from mentalese.grammar.forest import EMPTY
from mentalese.model.data.literals import from_literal
from mentalese.model.data.of_grammars import Concepts, Strings
from mentalese.model.observations import Observations
from mentalese.model.priors.parameter_space import Space


def space_of_ratios(grammar: Grammar) -> Space:
    """For a likelihood that sees only the ratios between programs' weights.

    Weights under which some derivations never end have a twin with the same ratios under which
    all do. A mean over the two would describe neither, so the second stands for both.
    """
    return Space(grammar.productions, twin=partial(terminating, grammar.rules))


def parsed_strings(data: Strings, grammar: Grammar, by: str | None) -> Observations:
    """W(string), summed over its parses. That is its probability, so fits can be compared."""
    table = data.distinct(by)
    positions, strings = table["string"].factorize()
    forest = string_forest(grammar.rules, list(strings))
    for unparsed in np.flatnonzero(forest.roots == EMPTY):
        raise DataError(f"no program of {grammar.name} prints as {strings[unparsed]!r}")
    return Observations(
        likelihood="joint",
        table=table,
        space=Space(grammar.productions),
        forest=forest,
        explains=positions[:, None],
    )


def computed_concepts(
    data: Concepts, grammar: Grammar, likelihood: str, by: str | None
) -> Observations:
    """`joint`: W(value) within the cap on size. `conditional`: that over W of all within it."""
    table = data.distinct(by)
    positions, concepts = table["concept"].factorize()
    values = value_forest(grammar, data.inputs, data.max_size)
    groups = [values.find(from_literal(text)) for text in concepts]
    for text, group in zip(concepts, groups, strict=True):
        if not group:
            cap = "" if data.max_size is None else f" up to size {data.max_size}"
            raise DataError(f"no program of {grammar.name}{cap} computes {text:.200}")
    conditional = likelihood == "conditional"
    everything = [range(len(values.values))] if conditional else []
    return Observations(
        likelihood=likelihood,
        table=table,
        space=space_of_ratios(grammar) if conditional else Space(grammar.productions),
        forest=values.grouped([*groups, *everything]),
        explains=positions[:, None],
        given=np.full((len(table), 1), len(groups)) if conditional else None,
        normalised=conditional,
    )
