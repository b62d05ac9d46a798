"""Next-point predictions and surprise as tables, for one θ or for many draws."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mentalese.grammar.arrays import Floats
from mentalese.grammar.errors import DataError
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.grammar.sequences.language import Language
from mentalese.grammar.sequences.points import Points, PointsLike, Start, check_length, check_start
from mentalese.grammar.sequences.prediction import next_point_log_probs
from mentalese.model.likelihoods.frames import frames_needed, in_frame


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Averages over draws of log θ and the lapse, and if `pooled` over frames too."""

    language: Language
    symbols: Alphabet
    start: Start | str
    log_thetas: Floats
    lapses: Floats
    pooled: bool = False

    def next_point(self, prefix: PointsLike, length: int) -> pd.DataFrame:
        chances = np.exp(self._log_probs([self.symbols.points(prefix)], length)[0])
        return pd.DataFrame({"point": self._named(range(len(chances))), "probability": chances})

    def surprise(self, sequence: PointsLike, length: int | None) -> pd.DataFrame:
        """The first position has no prefix, and so no surprise: its bits are NaN."""
        points = self.symbols.points(sequence)
        if len(points) < 2:
            raise DataError("surprise needs a sequence of two points or more")
        prefixes = [points[:seen] for seen in range(1, len(points))]
        log_probs = self._log_probs(prefixes, len(points) if length is None else length)
        bits = [np.nan, *-log_probs[np.arange(len(prefixes)), points[1:]] / math.log(2)]
        positions = range(1, len(points) + 1)
        return pd.DataFrame({"position": positions, "point": self._named(points), "bits": bits})

    def _log_probs(self, prefixes: list[Points], length: int) -> Floats:
        language, horizon = self.language, check_length(length)
        start = check_start(self.symbols.start(self.start), language.points)
        frames = frames_needed(language) if self.pooled else [tuple(range(language.points))]
        demands = [in_frame(frame, y, horizon, start) for frame in frames for y in prefixes]
        seen = next_point_log_probs(language, demands, self.log_thetas, self.lapses)
        pairs = zip(np.split(seen, len(frames)), frames, strict=True)
        return np.logaddexp.reduce([rows[:, frame] for rows, frame in pairs]) - np.log(len(frames))

    def _named(self, points: Sequence[int]) -> list[int] | list[str]:
        symbols = self.symbols
        return list(points) if symbols.is_default else [symbols.symbols[at] for at in points]
