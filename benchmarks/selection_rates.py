"""How often selection keeps true atoms and drops decoys, on data from a known language."""

import warnings
from functools import partial

import pandas as pd

import mentalese as mt
from mentalese.inference.parallel import run_tasks

SEQUENCES = 1_000
TRUE = mt.language("geo").without(["+3", "-3", "A", "B"], name="true")
CANDIDATE = mt.language("geo+adhoc")
NOISES = {"slips": (0.1, 0.25), "joint": (0.0, 0.1, 0.25)}
# Short chains suffice for verdicts.
SAMPLING = {
    "slips": {"chains": 1, "draws": 20, "warmup": 10},
    "joint": {"chains": 2, "draws": 300, "warmup": 100},
}


def one_selection(likelihood: str, noise: float, seed: int) -> dict[str, float]:
    """How selection fares on sequences of 8 drawn from `TRUE` at uniform weights."""
    data = mt.simulate(8, SEQUENCES, TRUE, noise=noise, seed=seed)
    options = {"likelihood": likelihood, "seed": seed, **SAMPLING[likelihood]}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mt.MentaleseWarning)
        fit = mt.fit(data, CANDIDATE, jobs=1, progress=False, **options)
        selection = fit.select(control=False, costs=False)
    atoms = selection.table.loc[list(CANDIDATE.atoms)]
    true, decoys = atoms.loc[list(TRUE.atoms)], atoms.drop(index=list(TRUE.atoms))
    return {
        "true kept": (true["verdict"] == "keep").mean(),
        "true dropped": (true["verdict"] == "drop").mean(),
        "decoys dropped": (decoys["verdict"] == "drop").mean(),
        "decoys kept": (decoys["verdict"] == "keep").mean(),
        "exactly right": float(selection.language == TRUE),
        "advised slips": float(any("Slips could" in note for note in selection.notes)),
        "heaviest decoy": decoys["mean"].max(),
        "uniform rate": fit.summary()["mean"].get("slip_uniform", float("nan")),
    }


def main(seeds: int = 30, jobs: int = -1) -> None:
    for likelihood, noises in NOISES.items():
        for noise in noises:
            task = partial(one_selection, likelihood, noise)
            runs = pd.DataFrame(run_tasks(task, range(seeds), jobs=jobs))
            print(f"{likelihood}, with {noise:.0%} click noise, over {seeds} seeds:")
            print(runs.agg(["mean", "min", "max"]).to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
