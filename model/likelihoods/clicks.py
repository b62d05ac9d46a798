"""The likelihood of a guess at the next point of a sequence."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import pandas as pd
from torch import Tensor

from mentalese.grammar.arrays import Floats
from mentalese.grammar.errors import DataError, whole_number
from mentalese.grammar.sequences.language_file import language as sequence_language
from mentalese.grammar.sequences.points import DIGITS, to_points
from mentalese.model.data.observed_table import AnyLanguage, Data
from mentalese.model.data.on_points import Clicks, starts_of
from mentalese.model.likelihoods.base import Likelihood, Parameters, Statistics, with_lapse
from mentalese.model.likelihoods.baselines import step_baselines
from mentalese.model.likelihoods.frames import frames_needed, in_frame, indistinguishable
from mentalese.model.likelihoods.sequences import shared_forest, start_cautions, with_mirror
from mentalese.model.prepared import PreparedData
from mentalese.model.priors.scalars import Beta, ScalarPrior
from mentalese.model.ratios import WeightRatios


class NextPoint(Likelihood):
    """`next-point`: W(prefix and click) / W(prefix) at the horizon, mixed with a random guess.

    Parameters
    ----------
    **priors : float or Beta
        `lapse`, the rate of guessing. Its prior is flat by default.

    Examples
    --------
    >>> mt.likelihoods.NextPoint(lapse=mt.Beta(1, 9))
    NextPoint(lapse=Beta(1.0, b=9.0))
    """

    name = "next-point"
    data_type = Clicks
    parameters: ClassVar[Mapping[str, ScalarPrior]] = {"lapse": Beta(1.0, 1.0)}

    def prepare(self, data: PreparedData) -> PreparedData:
        assert isinstance(data.source, Clicks)
        language, table = sequence_language(data.language), data.table
        space, frames, notes = with_mirror(data.space), [tuple(range(language.points))], data.notes
        if data.source.pooled:
            ties, frames = indistinguishable(language), frames_needed(language)
            space = space.tie(ties)
            tied = "; ".join(" = ".join(group) for group in ties) or "no atoms"
            if len(frames) > 1:
                tied += f", and each click is averaged over {len(frames)} frames"
            notes += (f"The data is pooled over frames, so these are tied: {tied}.",)

        starts = starts_of(table, data.start, language.points)
        given, explains = [], []
        columns = (table["prefix"], table["response"], table["length"], starts)
        for text, response, length, origin in zip(*columns, strict=True):
            prefix = to_points(text, language.points)
            whole_number(f"the response after {text}", response, 0, language.points - 1, DataError)
            if len(prefix) >= length:
                raise DataError(
                    f"the prefix {text} leaves no next point within the horizon {length}"
                )
            given += [in_frame(frame, prefix, length, origin) for frame in frames]
            explains += [in_frame(frame, (*prefix, response), length, origin) for frame in frames]
        forest, positions = shared_forest(language, given + explains, len(given))
        denominators, numerators = positions.reshape(2, len(table), len(frames))
        ratios = WeightRatios(forest, numerators, denominators).by_individual(data.individual)
        return replace(data, space=space, notes=notes, ratios=ratios)

    def log_prob(self, data: PreparedData, log_theta: Tensor, parameters: Parameters) -> Tensor:
        assert data.ratios is not None
        points = sequence_language(data.language).points
        return with_lapse(data.ratios.log_prob(log_theta), parameters, points)

    def statistics(self, data: PreparedData) -> Statistics:
        return {
            **super().statistics(data),
            "stays": lambda one: one.mean([path[-1] == path[-2] for path in _paths(one.table)]),
            "revisits": lambda one: one.mean([path[-1] in path[:-1] for path in _paths(one.table)]),
        }

    def baselines(self, language: AnyLanguage, train: Data, test: Data | None) -> dict[str, Floats]:
        points = sequence_language(language).points
        return step_baselines(points, train, test, _paths, last_only=True)

    def cautions(self, data: PreparedData) -> list[str]:
        return [*super().cautions(data), *start_cautions(data)]


def _paths(table: pd.DataFrame) -> list[str]:
    """Each prefix, followed by its click."""
    pairs = zip(table["prefix"], table["response"], strict=True)
    return [prefix + DIGITS[response] for prefix, response in pairs]
