"""What an ideal learner predicts and believes at every trial of some episodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.cfg import Grammar
from mentalese.grammar.errors import ModelError, whole_number
from mentalese.inference.result import Result
from mentalese.model.data.episodes import Episodes
from mentalese.model.episodes.answers import log_answers
from mentalese.model.episodes.evaluation import Evaluation
from mentalese.model.episodes.hypotheses import Hypotheses, masses
from mentalese.model.episodes.pool import Pool
from mentalese.model.likelihoods.base import Parameters
from mentalese.model.likelihoods.episodes import LearningCurves, learner_of
from mentalese.model.priors.scalars import ScalarPrior, scalar

_PLAIN_LEARNER = {
    "noise": 0.0,
    "decay": 0.0,
    "lapse": 0.0,
    "baseline": 0.5,
    "prior_exponent": 1.0,
    "response_exponent": 1.0,
}
_DRAWS = 1000


def learning_curve(
    grammar: Grammar | Result,
    episodes: Episodes | pd.DataFrame,
    *,
    max_size: int | None = None,
    noise: float | Sequence[float] | None = None,
    decay: float | None = None,
    lapse: float | None = None,
    baseline: float | None = None,
    prior_exponent: float | None = None,
    response_exponent: float | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The chance that a learner says yes to each object, given the feedback of earlier trials.

    Parameters
    ----------
    grammar : Grammar or Fit
        The grammar's weights are the learner's prior. A fit to episodes brings its set of programs,
        and the posterior means of its weights and of any parameter that is not given here.
    episodes : Episodes or DataFrame
        The trials. They need no responses.
    max_size : int, optional
        Replaces that of the episodes: see `Episodes.of`.
    noise : float or pair of float
        How often the learner takes a label to be wrong, by default never. A pair gives the chance
        of no for a member of the concept, and of yes for any other object.
    decay : float
        A label from k trials ago has the weight k to the power of minus this. By default 0.
    lapse, baseline : float
        How often the learner guesses, and how often a guess is yes. By default 0 and 0.5.
    prior_exponent : float
        Each program's prior is raised to this power. By default 1.
    response_exponent : float
        The odds of yes are raised to this power. By default 1, which matches the posterior.
    seed : int
        Decides the search and the tail, if there are any.

    Returns
    -------
    DataFrame
        The table of the episodes, with the column `predicted`.

    Examples
    --------
    >>> import pandas as pd
    >>> numbers = mt.Grammar(
    ...     's: "even" -> even | "small" -> small',
    ...     meanings={"even": lambda: {2, 4}, "small": lambda: {1, 2}},
    ... )
    >>> table = pd.DataFrame({"episode": "a", "trial": [1, 2], "input": [4, 1], "label": [1, 0]})
    >>> mt.learning_curve(numbers, mt.Episodes.of(table), noise=0.1)["predicted"].round(2).tolist()
    [0.5, 0.1]
    """
    given = {"noise": noise, "decay": decay, "lapse": lapse, "baseline": baseline}
    given |= {"prior_exponent": prior_exponent, "response_exponent": response_exponent}
    course = _Course.of(grammar, episodes, max_size, given, seed)
    beliefs = np.empty((2, len(course.objects)))
    for hypotheses, rows, places in course.lessons():
        lesson, posterior = hypotheses.lesson, hypotheses.posterior()
        says_yes = hypotheses.wrong ^ lesson.labels[:, None]
        for answer, holding in enumerate((~says_yes, says_yes)):
            beliefs[answer, rows] = masses(lesson, posterior, holding)[places]
    predicted = log_answers(torch.from_numpy(beliefs), course.parameters)[1].exp().numpy()
    own = course.episodes.given
    table = course.objects if own is None else own.iloc[course.objects.index]
    return table.assign(predicted=predicted)


def leading_programs(
    grammar: Grammar | Result,
    episodes: Episodes | pd.DataFrame,
    k: int = 1,
    *,
    max_size: int | None = None,
    noise: float | Sequence[float] | None = None,
    decay: float | None = None,
    prior_exponent: float | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The posterior before every trial of the programs that lead at some trial.

    Programs that agree on every object of an episode count as one, named by the likeliest.

    Parameters
    ----------
    grammar, episodes
        As in `learning_curve`.
    k : int
        A program is listed if it is ever among the k most probable.
    max_size, noise, decay, prior_exponent, seed
        As in `learning_curve`.

    Returns
    -------
    DataFrame
        The columns `episode`, `trial`, `program`, `probability` and `rank` (1 for the leader).

    Examples
    --------
    >>> import pandas as pd
    >>> numbers = mt.Grammar(
    ...     's: "even" -> even | "small" -> small',
    ...     meanings={"even": lambda: {2, 4}, "small": lambda: {1, 2}},
    ...     weights={"small": 2},
    ... )
    >>> table = pd.DataFrame({"episode": "a", "trial": [1, 2], "input": [4, 1], "label": [1, 0]})
    >>> mt.leading_programs(numbers, table, noise=0.1).query("rank == 1")["program"].tolist()
    ['small', 'even']
    """
    k = whole_number("k", k, 1)
    given = {"noise": noise, "decay": decay, "prior_exponent": prior_exponent}
    course, parts = _Course.of(grammar, episodes, max_size, given, seed), []
    who = [name for name in ("episode", "subject", "group") if name in course.objects]
    for hypotheses, rows, places in course.lessons():
        posterior = hypotheses.posterior()
        order = np.argsort(-posterior, axis=1, kind="stable")
        leaders = pd.unique(order[:, :k].ravel())
        ranks = np.argsort(order, axis=1)[:, leaders] + 1
        codes = hypotheses.programs.codes[hypotheses.likeliest[leaders]]
        names = [str(course.evaluation.grammar.rules.decode(code)) for code in codes]
        trials = course.objects.iloc[rows][[*who, "trial"]]
        trials = trials.set_axis(hypotheses.lesson.trials[places]).drop_duplicates()
        at = trials.index.to_numpy()
        parts += [
            trials.assign(program=name, probability=posterior[at, leader], rank=rank[at])
            for name, leader, rank in zip(names, leaders, ranks.T, strict=True)
        ]
    return pd.concat(parts).sort_values([*who, "trial", "rank"], ignore_index=True)


@dataclass(frozen=True, eq=False)
class _Course:
    """A learner, and the episodes that it goes through. `objects` has their rows."""

    episodes: Episodes
    objects: pd.DataFrame
    evaluation: Evaluation
    log_theta: Floats
    parameters: Parameters

    @classmethod
    def of(
        cls,
        source: Grammar | Result,
        data: Episodes | pd.DataFrame,
        max_size: int | None,
        given: dict[str, float | Sequence[float] | None],
        seed: int,
    ) -> _Course:
        episodes = data if isinstance(data, Episodes) else Episodes.of(data)
        chosen = {name: value for name, value in given.items() if value is not None}
        if isinstance(source, Grammar):
            grammar, log_theta, pool = source, source.productions.log_theta(), None
            likelihood = LearningCurves(**_PLAIN_LEARNER)
        elif max_size is None:
            grammar, log_theta, likelihood = _fitted_learner(source)
            pool = likelihood.pool
        else:
            raise ModelError("a fit brings its own set of programs; leave max_size out")
        parameters = {}
        for name, value in likelihood.with_priors(**chosen).priors.items():
            if isinstance(value, ScalarPrior):
                raise ModelError(f"{name} must be a number here; mt.fit infers it from a prior")
            parameters[name] = scalar(value)

        episodes = episodes if max_size is None else replace(episodes, max_size=max_size)
        lessons, learner = episodes.lessons_of(episodes.table)[0], learner_of(log_theta, parameters)
        one, seed = learner.prior_exponent == 1, whole_number("seed", seed, 0)
        if pool is None:
            pool = Pool.of(grammar, episodes, lessons, learner, exponent_is_one=one, seed=seed)
        elif pool.draws and not one:
            raise ModelError("this fit's programs have a tail, which needs prior_exponent=1")
        pool.check_use(grammar, lessons, tuple(episodes.inputs or ()))
        return cls(episodes, episodes.objects(), Evaluation(grammar, pool), log_theta, parameters)

    def lessons(self) -> Iterator[tuple[Hypotheses, Ints, Ints]]:
        """Each lesson's hypotheses, its positions in `objects`, and those objects' places in it."""
        lessons, lesson_of, places = self.episodes.lessons_of(self.objects.reset_index())
        members = pd.Series(lesson_of).groupby(lesson_of).indices
        learner = learner_of(self.log_theta, self.parameters)
        for at, hypotheses in enumerate(self.evaluation.hypotheses(lessons, learner)):
            yield hypotheses, members[at], places[members[at]]


def _fitted_learner(fit: Result) -> tuple[Grammar, Floats, LearningCurves]:
    if not isinstance(fit, Result) or type(fit.likelihood) is not LearningCurves:
        raise ModelError(
            f"a learner is a Grammar, or a fit with the likelihood learning-curves, not {fit!r:.80}"
        )
    assert isinstance(fit.language, Grammar)
    draws = fit.draws(_DRAWS)
    values = pd.DataFrame([{n: float(v) for n, v in draw.parameters.items()} for draw in draws])
    # The data fixes log θ times the exponent far better than either, so that is what is averaged.
    exponents = values["prior_exponent"].clip(lower=1e-12)
    log_theta = np.average([draw.log_theta for draw in draws], axis=0, weights=exponents)
    means = values.mean().where(values.nunique() > 1, values.iloc[0])
    return fit.language, log_theta, fit.likelihood.with_priors(**means.to_dict())
