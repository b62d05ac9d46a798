"""Commands for the paper's analyses. Their imports wait, so that the others start quickly."""

import hashlib
import re
from typing import Annotated

from typer import Option

import mentalese as mt
from mentalese.cli import options
from mentalese.cli.console import show, tell, workers
from mentalese.grammar.errors import MentaleseError
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.grammar.sequences.points import check_length


def coding_theorem(
    out: options.Out,
    language: options.Language = "geo",
    theta: options.Theta = None,
    lengths: Annotated[str, Option(help="As 8, 4-8 or 4,6,8.")] = "4-8",
    sample: Annotated[
        int | None, Option(help="Score this many distinct random sequences of each length.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Score every sequence (the default).")] = False,
    start: options.Start = "first",
    alphabet: options.Alphabet = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Regress log probability on complexity, for the sequences of each length."""
    from mentalese.api.arguments import as_theta
    from mentalese.inference.io.folders import results_folder
    from mentalese.inference.io.spreadsheets import write_tables
    from mentalese.plots.style import save_figures

    if every and sample is not None:
        raise MentaleseError("give --sample or --all, not both")
    chosen = mt.language(language)
    weights, listed = as_theta(theta, chosen), _lengths(lengths)
    origin = Alphabet(alphabet, chosen.points).start(start)
    inputs = (chosen.to_dict(), weights and dict(weights.items()), listed, sample, origin, seed)
    recipe = hashlib.sha256(repr(inputs).encode()).hexdigest()
    names = ("regression", "by_complexity", "by_probability", "coverage")
    expected = [f"{name}.csv" for name in names]
    with results_folder(out, overwrite=overwrite, recipe=recipe, expected=expected) as folder:
        result = mt.coding_theorem(
            chosen, weights, lengths=listed, sample=sample, start=origin, seed=seed
        )
        write_tables(folder, "coding_theorem", {name: getattr(result, name) for name in names})
        save_figures(mt.plots.coding_figures(result), folder)
    show(result.regression)


def reproduce(
    out: options.Out,
    quick: Annotated[
        bool, Option("--quick", help="Only the paper's part, without next-point or slips.")
    ] = False,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Rerun every analysis of Romano et al. 2018; write figures, tables and a report."""
    with workers(scheduler):
        claims = mt.reproduce(out, quick=quick, seed=seed, overwrite=overwrite, jobs=jobs)
    show(claims[["verdict", "claim"]])
    tell(f"The report is {out / 'report.html'}")


def _lengths(text: str) -> list[int]:
    lengths: list[int] = []
    for part in text.split(","):
        span = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-–]\s*([0-9]{1,9})\s*)?", part)
        if span is None or int(span[1]) > int(span[2] or span[1]):
            raise MentaleseError(f"--lengths is written as 8, 4-8 or 4,6,8, not as {text!r}")
        lengths += range(int(span[1]), check_length(int(span[2] or span[1])) + 1)
    return lengths
