"""The script for the concept-learning data, on a small made-up file of the same shape."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/concept_learning.py"))


def lines():
    """People slowly learn "blue", and "another is larger"."""
    rng, values = np.random.default_rng(0), SCRIPT["VALUES"]
    for concept, name, trial in itertools.product(["c1", "c2"], ["L1", "L2"], range(1, 9)):
        scene = [[rng.choice(values[n]) for n in ("shape", "colour", "size")] for _ in range(3)]
        for position, (shape, colour, size) in enumerate(scene, 1):
            label = colour == "blue" if concept == "c1" else any(o[2] > size for o in scene)
            right = min(9 + 2 * trial, 19)
            yes = right if label else 20 - right
            row = (concept, name, trial, position, label, shape, colour, size, yes, 20 - yes)
            yield " ".join(map(str, row))


@pytest.mark.filterwarnings("ignore::mentalese.MentaleseWarning")
def test_it_predicts_the_second_list_and_ranks_the_languages(tmp_path, monkeypatch):
    for name, value in {"MAX_SIZE": 6, "DRAWS": 10}.items():
        monkeypatch.setitem(SCRIPT["main"].__globals__, name, value)
    (tmp_path / "data.txt").write_text("\n".join(lines()))
    SCRIPT["main"]([str(tmp_path / "data.txt"), "--out", str(tmp_path / "out"), "--search", "0"])
    held_out = pd.read_csv(tmp_path / "out/held_out.csv")
    assert list(held_out) == ["concept", "set", "position", "predicted"]
    assert len(held_out) == 48
    assert held_out["predicted"].between(0, 1, inclusive="neither").all()
    comparison = pd.read_csv(tmp_path / "out/comparison.csv", index_col="language")
    assert comparison["log_likelihood"].idxmax() == "first-order"
    assert len(list((tmp_path / "out").glob("*.png"))) == 3


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: [row.rsplit(" ", 1)[0] for row in rows], "cannot read"),
        (lambda rows: [row.replace("blue", "bleu") for row in rows], "not 'bleu'"),
        (lambda rows: [*rows, rows[0]], "lists an object twice"),
        (lambda rows: [row for row in rows if "L2" not in row], "no rows of list L2"),
    ],
)
def test_a_damaged_file_is_refused(damage, message, tmp_path, capsys):
    (tmp_path / "data.txt").write_text("\n".join(damage(list(lines()))))
    with pytest.raises(SystemExit):
        SCRIPT["main"]([str(tmp_path / "data.txt"), "--out", str(tmp_path / "out")])
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
