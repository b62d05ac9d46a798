"""Fitting, from whatever users give as data, language and prior."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, cast

from mentalese.api.arguments import as_data
from mentalese.grammar.cfg import Grammar
from mentalese.grammar.errors import ModelError
from mentalese.grammar.sequences.language_file import LanguageLike, language as load_language
from mentalese.grammar.sequences.points import Start
from mentalese.inference.analysis import checks
from mentalese.inference.fit import Fit
from mentalese.inference.parallel import run_tasks
from mentalese.inference.run import announce, run_fit
from mentalese.inference.settings import Settings
from mentalese.model.data.base import Data
from mentalese.model.data.of_grammars import Computed, Strings
from mentalese.model.likelihoods.registry import AnyLanguage, choose_likelihood
from mentalese.model.pcfg import FLAT
from mentalese.model.priors import prior_file
from mentalese.model.priors.scalars import Beta


def fit(
    data: Any,
    language: LanguageLike | AnyLanguage = "geo",
    *,
    prior: Any = 1.0,
    likelihood: str | None = None,
    start: Start | str = "first",
    alphabet: Any = None,
    horizon: int | None = None,
    lapse: Beta | float = FLAT,
    method: str | None = None,
    chains: int | None = None,
    draws: int | None = None,
    warmup: int | None = None,
    seed: int = 0,
    model: Callable[..., Any] | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> Fit:
    """The posterior over a language's production weights, given what people did.

    data: a file, a DataFrame, sequences, `"amalric2017:GROUP"`, or what `read` returns; for a
        `Grammar`, its `Strings`, `Concepts` or `Judgements`.
    prior: a prior, a prior file, your own Pyro code, or a Dirichlet's concentration.
    likelihood: `joint` (the default) or `conditional` for sequences; `next-point` for clicks.
        Concepts default to `conditional`.
    start: `"first"`, `"any"`, a point, or the name of a column.
    horizon, lapse: for `next-point`, the expected length, and a `Beta` prior or a fixed rate.
    method: `gibbs`, `enumerate`, `nuts` or `svi`; by default the first of Gibbs, NUTS and SVI
        that suits. Chains, draws and warm-up (for SVI, its steps) default by method.
    model: your own Pyro function of the observations and the prior, in place of `pcfg`.
    jobs: the number of workers, -1 for all cores. It does not change the result.
    """
    data, settings = prepare(
        data,
        language,
        prior=prior,
        likelihood=likelihood,
        start=start,
        alphabet=alphabet,
        horizon=horizon,
        lapse=lapse,
        method=method,
        chains=chains,
        draws=draws,
        warmup=warmup,
        seed=seed,
        model=model,
    )
    return announce(run_fit(data, settings, jobs=jobs, progress=progress))


def fit_groups(
    data: Any,
    language: LanguageLike | AnyLanguage = "geo",
    *,
    by: str = "group",
    jobs: int | None = None,
    progress: bool = True,
    **options: Any,
) -> dict[str, Fit]:
    """A separate fit for each label of the column `by`. The options are those of `fit`."""
    data, settings = prepare(data, language, by=by, **options)
    return fit_each(data.split(by), settings, jobs, progress)


def prior_check(
    data: Any,
    language: LanguageLike | AnyLanguage = "geo",
    *,
    statistics: Mapping[str, Callable[[Any], float]] | None = None,
    draws: int = 200,
    **options: Any,
) -> checks.PredictiveCheck:
    """A prior predictive check: statistics of the data beside those of replicates from the prior.

    The options are those of `fit`.
    """
    return checks.prior_check(*prepare(data, language, **options), statistics, draws)


def fit_each(
    parts: Mapping[str, Data], settings: Settings, jobs: int | None, progress: bool
) -> dict[str, Fit]:
    task = partial(run_fit, settings=settings)
    title = "fits" if progress else None
    fits = run_tasks(task, list(parts.values()), jobs=jobs, slow=True, progress=title)
    return {label: announce(one, f"{label}: ") for label, one in zip(parts, fits, strict=True)}


def prepare(
    source: Any,
    language: LanguageLike | AnyLanguage,
    *,
    prior: Any = 1.0,
    likelihood: str | None = None,
    start: Start | str = "first",
    alphabet: Any = None,
    horizon: int | None = None,
    seed: int = 0,
    by: str | None = None,
    reading: Mapping[str, Any] | None = None,
    **sampling: Any,
) -> tuple[Data, Settings]:
    """The data and settings that `fit`'s arguments stand for. `by` is a column to keep."""
    chosen = prior_file.prior(prior)
    if isinstance(language, Grammar) or isinstance(source, Strings | Computed):
        language, data = _for_grammar(source, language, alphabet=alphabet, horizon=horizon)
    else:
        language = load_language(language)
        data, start = as_data(
            source,
            language,
            start=start,
            alphabet=alphabet,
            clicks=likelihood == "next-point",
            horizon=horizon,
            seed=seed,
            by=by or chosen.owner_column,
            **reading or {},
        )
    return data, Settings(
        language=language,
        prior=chosen,
        likelihood=choose_likelihood(data, likelihood),
        start=cast(Start, start),
        seed=seed,
        **sampling,
    )


def _for_grammar(source: Any, language: Any, **unused: Any) -> tuple[Grammar, Data]:
    if not isinstance(language, Grammar):
        raise ModelError(f"{type(source).__name__} need a Grammar as the language")
    if not isinstance(source, Strings | Computed):
        raise ModelError(
            "with a Grammar, say what the data is: Strings.of(...), Concepts.of(...) or "
            "Judgements.of(...)"
        )
    for name, value in unused.items():
        if value is not None:
            raise ModelError(f"{name} belongs to sequence languages, not to a Grammar")
    return language, source
