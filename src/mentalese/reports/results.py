"""The report of a fit, of a selection, and of fits to several groups."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from mentalese import plots
from mentalese.grammar.errors import MentaleseError
from mentalese.inference.analysis.contrasts import differences
from mentalese.inference.analysis.selection import Selection
from mentalese.inference.fit import Fit
from mentalese.inference.io.stale_reports import stamp
from mentalese.inference.io.storage import fingerprint
from mentalese.plots.style import page as new_figure
from mentalese.reports import sections
from mentalese.reports.page import Page

_MOST_DRAWN_GROUPS = 8


def report(
    result: Fit | Selection[Fit] | Mapping[str, Fit],
    path: str | os.PathLike[str],
    *,
    command: str | None = None,
) -> None:
    """Write one self-contained HTML page on a fit, a selection, or named fits to groups.

    Parameters
    ----------
    result : Fit, Selection or dict of Fit
        What to report.
    path : str or path
        The file to write.
    command : str, optional
        Shown as the way to repeat the work.

    Examples
    --------
    >>> fit = mt.fit(["0"], "binary", draws=20, warmup=10, progress=False)
    >>> mt.report(fit, "report.html")
    """
    if isinstance(result, Fit):
        page, fit = _fit_page(result), result
    elif isinstance(result, Selection):
        page, fit = _selection_page(result), result.fit
    elif isinstance(result, Mapping) and result:
        page, fit = _groups_page(result), next(iter(result.values()))
    else:
        raise MentaleseError(f"report takes a fit, a selection or named fits, not {result!r:.60}")
    sections.provenance(page, fit, command)
    page.write(os.path.expanduser(path), stamp(fingerprint(fit), Path(path)))


def group_summaries(fits: Mapping[str, Fit]) -> pd.DataFrame:
    return pd.concat({name: fit.summary() for name, fit in fits.items()}, names=["group"])


def selection_section(page: Page, selection: Selection[Fit]) -> None:
    verdicts = selection.table["verdict"]
    for verdict in ("drop", "undecided", "keep"):
        page.text(
            f"{verdict.capitalize()}: {', '.join(verdicts.index[verdicts == verdict]) or 'none'}."
        )
    page.text(
        "A production is dropped where its weight is below the threshold with posterior "
        "probability (p_below) 0.9 or more, and kept where that is 0.1 or less. Only the dropped "
        "are pruned. A low weight alone is weak evidence: compare it with control_mean, the "
        "weight that random data of the same size gets."
    )
    page.notes(selection.notes)
    page.table(selection.table.drop(columns=["sd", "family"]))


def _fit_page(fit: Fit) -> Page:
    page = Page(f"{fit.language.name} fitted to {fit.data.name}")
    page.warnings(fit.warnings)
    page.notes(sections.cautions(fit))
    sections.weights(page, fit)
    sections.observations(page, fit)
    sections.diagnostics(page, fit)
    return page


def _selection_page(selection: Selection[Fit]) -> Page:
    fit, control = selection.fit, selection.control
    page = Page(f"Selection from {fit.language.name} on {fit.data.name}")
    page.warnings(fit.warnings)
    page.warnings(f"Random control: {text}" for text in (control.warnings if control else ()))
    page.notes(sections.cautions(fit))
    page.heading("Verdicts")
    figure = new_figure(7.6, 3.6)
    plots.selection(selection, figure.add_subplot())
    page.figure(figure, "Each production's weight beside its threshold.")
    selection_section(page, selection)
    sections.diagnostics(page, fit)
    return page


def _groups_page(fits: Mapping[str, Fit]) -> Page:
    first = next(iter(fits.values()))
    page = Page(f"{first.language.name} fitted to each of {len(fits)} groups")
    page.warnings(f"{name}: {text}" for name, fit in fits.items() for text in fit.warnings)
    page.notes(text for fit in fits.values() for text in sections.cautions(fit))
    page.heading("Weights")
    if len(fits) <= _MOST_DRAWN_GROUPS:
        figure = new_figure(7.6, 3.6)
        plots.groups(fits, ax=figure.add_subplot())
        page.figure(figure, "Each group was fitted apart.")
    page.table(group_summaries(fits).drop(columns=["mcse", "nonterminal", "family"]))
    if len(fits) > 1:
        page.heading("Differences")
        page.text("The first group's weight minus the second's, with its 95% interval.")
        page.table(differences(fits))
    return page
