"""Reading data of recall, and slips on the command line."""

import io

import pandas as pd
import pytest
from fits import unwarned

import mentalese as mt
from mentalese.cli import main

PAIRS = [["0123", "0123"], ["0127", "012"], ["4560", "45671"]]
LAYOUTS = {
    "rows": "Shown,sequence\n0123,0123\n0127,012\n4560,45671\n",
    "columns": "Shown,p1,p2,p3,p4,p5\n0123,0,1,2,3,\n0127,0,1,2,,\n4560,4,5,6,7,1\n",
    "clicks": "trial,Shown,position,response\n"
    + "".join(
        f"{trial},{shown},{at},{point}\n"
        for trial, (shown, given) in enumerate(PAIRS)
        for at, point in enumerate(given, 1)
    ),
}


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        with unwarned(), pytest.raises(SystemExit) as stop:
            main(line.split())
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return command


def table_of(printed):
    return pd.read_csv(io.StringIO(printed.out), dtype={"sequence": str})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_stimuli_are_read_in_every_layout_and_responses_may_have_any_length(layout, tmp_path):
    (tmp_path / "data.csv").write_text(LAYOUTS[layout])
    data = mt.read(tmp_path / "data.csv", stimulus_column="shown")
    assert isinstance(data, mt.Recalls)
    assert data.table[["stimulus", "sequence"]].to_numpy().tolist() == PAIRS


def test_a_column_of_stimuli_is_passed_over_unless_it_is_asked_for():
    table = pd.DataFrame({"stimulus": ["<p>Go</p>"], "sequence": ["0123"]})
    assert list(mt.read(table)) == ["0123"]


def test_no_response_is_counted_but_a_lost_zero_is_refused(tmp_path):
    (tmp_path / "data.csv").write_text("stimulus,sequence\n0123,0123\n0123,\n")
    data = mt.read(tmp_path / "data.csv", stimulus_column="stimulus")
    assert "1 shorter" in data.scored_part()[1][0]
    (tmp_path / "data.csv").write_text("stimulus,sequence\n0-1-2-3,123\n4-5-6-0,4560\n")
    with pytest.raises(mt.DataError, match="'123' is shorter than its stimulus"):
        mt.read(tmp_path / "data.csv", stimulus_column="stimulus")


def test_commands_take_the_rates(run):
    scored = table_of(run("score 0011001100110111 --language binary --slip-uniform 0.1"))
    assert scored["log_probability"][0] == pytest.approx(-7.431497414)
    predicted = table_of(run("predict 01 --length 3 --slip-uniform 0.1 --slip-neighbour 0.2"))
    expected = mt.predict("01", 3, slips=(0.1, 0.2))
    assert predicted["probability"].tolist() == pytest.approx(expected["probability"].tolist())
    drawn = table_of(run("simulate --length 3 --count 9 --slip-neighbour 0.5"))
    assert drawn["sequence"].tolist() == list(mt.simulate(3, 9, slips=(0, 0.5)))
    assert "on two points" in run("score 01 --language binary --slip-neighbour 0.1", 2).err


def test_a_fit_of_recall_supplies_its_rates_to_later_commands(run, tmp_path):
    (tmp_path / "data.csv").write_text("stimulus,sequence,count\nAAB,AAB,5\nAAB,AAA,3\nABA,AB,1\n")
    model = "--language binary --alphabet AB"
    sampling = "--method svi --warmup 10 --draws 10"
    printed = run(
        f"fit data.csv --out fit {model} --likelihood recall --slip-uniform 0.25 {sampling}"
    )
    assert "1 of 9 responses" in printed.err
    assert table_of(printed).set_index("production").loc["slip_uniform", "mean"] == 0.25
    scored = table_of(run(f"score AAB {model} --theta fit/summary.csv"))
    expected = mt.score(["001"], "binary", theta=mt.load("fit").theta, slips=(0.25, 0))
    assert scored["log_probability"][0] == pytest.approx(expected["log_probability"][0], abs=1e-4)
