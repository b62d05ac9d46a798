"""A file as people save it gives what a clean one gives, or a message."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from mentalese import DataError, LimitError, MentaleseError
from mentalese.readers import read

CLEAN = "subject,sequence\nJosé,0123\n007,7654\nNa,0246\n"
OUTSIDE = Path(__file__).parents[3] / "shared/data/outside/binary_continuation.csv"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", mark) for mark in (";", "\t", "|", " ", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,\n", ",,\n", "\n \n")),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("subject,sequence", " Subject,SEQUENCE "),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("0123", '"0,1,2,3"').replace("7654", "7-6-5-4").replace("0246", "0 2 4 6"),
        CLEAN.replace("0123", "'0123").replace("0246", '="0246"'),
        "Pilot; 2024, room B\n\n" + CLEAN,
        "Sequence\nExported,today,by me\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
    ],
)
def test_ways_of_saving(saved, text):
    data = read(saved(text))
    assert data.name == "data.csv"
    assert data.table.to_dict("list") == {
        "sequence": ["0123", "7654", "0246"],
        "subject": ["José", "007", "Na"],
        "count": [1, 1, 1],
    }


@pytest.mark.parametrize(
    "text",
    [
        "3210\n0246\n",
        "3,2,1,0\n0 2 4 6",
        "3\t2\t1\t0\n0\t2\t4\t6\n",
        '"3,2,1,0"\n"0,2,4,6"\n',
        "3,2,1,0;;\n0,2,4,6;;\n",
        "3.0;2.0;1.0;0.0\n0;2;4;6\n",
        "sequence\n3,2,1,0\n0,2,4,6\n",
        "# pilot\n3210\n0246\n",
    ],
)
def test_a_sequence_a_line(saved, text):
    assert list(read(saved(text, "data.txt"))) == ["3210", "0246"]


def test_a_symbol_is_never_taken_for_a_delimiter(saved):
    assert list(read(saved("-|-\n-||-\n"), "binary", alphabet="|-")) == ["101", "1001"]


def test_what_is_passed_over_is_noted(saved):
    notes = " ".join(read(saved("My pilot\nrt,sequence\n300,0123\n")).notes)
    assert "'My pilot'" in notes
    assert "'rt'" in notes
    assert read(saved(",,sequence\n,7,0123\n")).notes == ("Column 2 has no name, and is not used.",)


def test_accents_in_a_name_may_be_stored_either_way(saved, workbook):
    assert list(read(saved("id;Re\u0301ponse\n1;0123\n"), sequence_column="réponse")) == ["0123"]
    path = workbook(Adultes=[["0123"]], Bébés=[["0246"]])
    assert list(read(path, sheet="Be\u0301be\u0301s")) == ["0246"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "data.csv is empty"),
        ("sequence\n", "a header and no data"),
        ("Title\n\nsequence\n0123\n\n01x3\n", "row 6, column 'sequence': unknown point 'x'"),
        ('note,sequence\n"a\nb",0123\nc,01x3\n', "row 3, column"),
        ("0123\nsequence\n4567\n", "row 1: this looks like data"),
        ("March, 2024\n" + CLEAN, "row 1: this looks like data"),
        ("01x3\n0123\n", "row 1: unknown point 'x'"),
        ("guess\n0123\n", "row 1: .*header.*--sequence-column"),
        ("Title\nid,guess\nann,0123\n", "columns are 'id', 'guess'.*--sequence-column"),
        ("ann,0123\nbob,4567\n", "row 1: .*need a header"),
        ("0,1\t2,3\n4,5\t6,7\n", "row 1: unknown point"),
        ("sequence\n0123\nsequence\n4567\n", "row 3.*header is repeated"),
        ("sequence,Sequence\n01,23\n", "columns 1 and 2 are both named"),
        ("subject,sequence\nann,0,1,2\n", "row 2: 4 cells stand under a header of 2"),
        (",sequence\n1,0,1,2\n", "row 2: 4 cells"),
        ("sequence,,,subject\n0,1,2,ann\n3,4,5,bob\n", "single point"),
        ("subject,sequence\nann,0123\nbob,\n", "row 3, column 'sequence': the sequence is empty"),
        ("subject,sequence\nann,0123\n,4567\n", "row 3, column 'subject': the subject is missing"),
        ('sequence,note\n0123,"oops\n4567,x\n', "row 2: a quotation mark"),
        ('sequence,note\n0123,"a\n4567,b"\n0246,c\n', "stray quotation marks"),
        ("sequence,count\n0123,1.000\n", "row 2, column 'count'.*'1.000'"),
        ("sequence,response\n0123,0124\n", "could be in 'sequence' or in 'response'"),
    ],
)
def test_messages(saved, text, cause):
    with pytest.raises(DataError, match=cause) as caught:
        read(saved(text))
    assert str(caught.value).startswith("data.csv")
    assert "\n" not in str(caught.value)


def test_encodings_are_named_not_guessed(saved):
    path = saved(CLEAN, encoding="cp1252")
    with pytest.raises(DataError, match="--encoding"):
        read(path)
    with pytest.raises(DataError, match="unknown encoding"):
        read(path, encoding="latin-99")
    assert read(path, encoding="cp1252").table["subject"][0] == "José"


def test_workbook(workbook):
    rows = [["Title"], [], [None, "Subject", "sequence"], [None, 7, "0123"], [], [None, "Na", 7654]]
    path = workbook(Notes=[["Run in March"]], Data=rows)
    data = read(path)
    assert list(data) == ["0123", "7654"]
    assert list(data.table["subject"]) == ["7", "Na"]
    assert "not from 'Notes'" in " ".join(data.notes)
    with pytest.raises(DataError, match="row 7, column 'sequence'"):
        read(workbook(Data=[*rows, [None, "x", "09"]]))


def test_several_sheets_of_data(workbook):
    path = workbook(Adults=[["sequence"], ["0123"]], Children=[["0246"]])
    with pytest.raises(DataError, match=r"'Adults', 'Children'.*--sheet"):
        read(path)
    with pytest.raises(DataError, match="no sheet named 'Babies'"):
        read(path, sheet="Babies")
    assert list(read(path, sheet="children")) == ["0246"]


@pytest.mark.parametrize(("name", "cause"), [("a.xlsx", "not readable"), ("a.xls", "save it as")])
def test_unreadable_files(saved, name, cause):
    with pytest.raises(DataError, match=cause):
        read(saved(CLEAN, name))


def test_limits(saved):
    with pytest.raises(LimitError, match="10,000,000 rows"):
        read(saved("0\n" * 10_000_002))
    with pytest.raises(LimitError, match="10,000,000 trials"):
        read(saved("sequence,count\n01,10000001\n"))
    with pytest.raises(LimitError, match="row 1: a sequence of 66 points"):
        read(saved("01" * 33))


@pytest.mark.skipif(not OUTSIDE.exists(), reason="the outside data is absent")
def test_outside_binary_data():
    data = read(OUTSIDE, "binary", sequence_column="guess", alphabet="OB")
    guesses = pd.read_csv(OUTSIDE)["guess"]
    assert list(data) == [guess.replace("O", "0").replace("B", "1") for guess in guesses]


def test_reading_loads_neither_torch_nor_arviz():
    code = (
        "import sys, mentalese; mentalese.read('0123'); "
        "sys.exit(bool({'torch', 'arviz'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


NAMES = ["sequence", "subject", "trial", "position", "response", "prefix", "count", "length"]
NAMES += ["p1", "p2", "x"]
CELLS = ["", "0", "1", "2", "01", "123", "8", "1.0", "-", '"', "NA", " ", "'", "[]", "٣", "# "]


@pytest.mark.filterwarnings("ignore::mentalese.MentaleseWarning")
@settings(
    derandomize=True, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck)
)
@given(
    header=st.lists(st.sampled_from(NAMES), max_size=4),
    rows=st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=4),
    mark=st.sampled_from(",;\t"),
)
def test_any_table_gives_data_or_the_librarys_error(saved, header, rows, mark):
    try:
        assert len(read(saved("\n".join(mark.join(row) for row in [header, *rows])))) > 0
    except MentaleseError as error:
        assert "data.csv" in str(error)
