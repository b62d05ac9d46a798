import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from mentalese import Clicks, DataError, LimitError, MentaleseWarning
from mentalese.grammar.sequences.points import to_text
from mentalese.readers import read


def click_rows(*trials):
    rows = [
        f"ann,{trial},{position},{point}"
        for trial, points in enumerate(trials, 1)
        for position, point in enumerate(points, 1)
        if point != "_"
    ]
    return "\n".join(["subject,trial,position,response", *rows, ""])


@settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck))
@given(
    trials=st.lists(st.lists(st.integers(0, 7), min_size=2, max_size=12), min_size=1, max_size=6),
    shuffler=st.randoms(use_true_random=False),
)
def test_every_shape_gives_the_same_sequences(saved, trials, shuffler):
    texts = [to_text(trial) for trial in trials]
    columns = pd.DataFrame([dict(enumerate(trial)) for trial in trials])
    columns = columns.add_prefix("point_").assign(subject="ann")
    clicks = click_rows(*texts).splitlines()
    for source in (
        trials,
        pd.Series(texts),
        pd.DataFrame({"Sequence": trials}),
        columns.iloc[:, ::-1],
        saved(columns.to_csv(), "columns.csv"),
        saved("\n".join(clicks), "clicks.csv"),
    ):
        assert list(read(source, as_written=True)) == texts
    shuffled = shuffler.sample(clicks[1:], len(clicks) - 1)
    order = dict.fromkeys(int(row.split(",")[1]) - 1 for row in shuffled)
    data = read(saved("\n".join([clicks[0], *shuffled])), as_written=True)
    assert list(data) == [texts[trial] for trial in order]


def test_named_columns_and_labels(saved):
    path = saved("Who,Age,Pattern,first,Guess,n\n007,old,zig,B,ABB,2\n8,young,zag,A,BBA,3\n")
    names = {"sequence_column": "guess", "subject_column": "who", "group_column": "AGE"}
    data = read(path, "binary", alphabet="AB", start_column="first", count_column="n", **names)
    assert data.table.to_dict("list") == {
        "sequence": ["011", "110"],
        "start": [1, 0],
        "count": [2, 3],
        "subject": ["007", "8"],
        "group": ["old", "young"],
        "pattern": ["zig", "zag"],
    }
    assert "alphabet AB" in data.notes[0]


def test_a_column_can_be_a_label_twice(saved):
    data = read(saved("subject,sequence\nann,01\nbob,02\n"), group_column="subject")
    assert list(data.table["group"]) == list(data.table["subject"]) == ["ann", "bob"]


@pytest.mark.parametrize(("column", "role"), [("Start", "start"), ("freq", "count")])
def test_an_unused_column_that_matters_is_warned_of(saved, column, role):
    path = saved(f"sequence,{column}\n0123,4\n")
    with pytest.warns(MentaleseWarning, match=f"--{role}-column {column}"):
        data = read(path)
    assert data.table.to_dict("list") == {"sequence": ["0123"], "count": [1]}
    assert "is not used" in data.notes[-1]
    assert len(read(path, **{f"{role}_column": ""})) == 1


@pytest.mark.parametrize("other", ["Ann", "ann.", "0ann", "an n", "ann\u200b"])
def test_labels_that_nearly_match_stay_apart_with_a_warning(saved, other):
    with pytest.warns(MentaleseWarning, match="row 3.*different subjects"):
        data = read(saved(f"subject,sequence\nann,01\n{other},02\n"))
    assert list(data.table["subject"]) == ["ann", other]


@pytest.mark.parametrize("columns", ["a,b,c", "A:c", ["a", "b:c"]])
def test_point_columns_by_name(saved, columns):
    assert list(read(saved("id,a,b,c,rt\n1,0,2,4,300\n"), point_columns=columns)) == ["024"]


def test_numbers_as_a_header(saved):
    assert list(read(saved("subject,1,2,3\nann,0,2,4\n"))) == ["024"]
    path = saved(pd.DataFrame([[0, 2, 4, 6], [7, 6, 5, 4]]).to_csv(index=False))
    with pytest.warns(MentaleseWarning, match="row 1 is read as a sequence.*--point-columns 0:3"):
        assert len(read(path)) == 3
    assert list(read(path, point_columns="0:3")) == ["0246", "7654"]
    with pytest.warns(MentaleseWarning, match="numbers the rows"):
        read(saved("1,0,2\n2,0,4\n3,0,6\n4,7,7\n"))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("p1,p2,p3\n0,1,2\n0,,2\n", {}, "row 3, column 'p2': the click is missing"),
        ("p1,p2,p3\n0,1,2\n0,1,3\n0,1,NA\n", {}, "row 4: .*2 points where 2 others have 3"),
        ("p1,p2,p4\n0,1,2\n", {}, "not one run"),
        ("p1,p2,r1,r2\n0,1,2,3\n", {}, "not one run"),
        ("p1,p2\n0,1\n", {"point_columns": "p1,p1"}, "named twice"),
        ("p1,p2\n0,1\n", {"pad_to": 2}, "leave out --pad-to"),
        ("sequence,a\n01,1\n", {"subject_column": "b"}, "no column named 'b'.*'sequence', 'a'"),
        ("sequence,a\n01,1\n", {"trial_column": "a"}, "--trial-column.*has no use"),
        ("subject,response\nann,0123\n", {}, "--sequence-column response"),
        (click_rows("0123", "01_3"), {}, r"row 8 \(subject 'ann', trial '2'\).*position 3 is miss"),
        (click_rows("0123", "_123"), {}, "row 6 .*position 1 is missing"),
        (click_rows("0123", "0123", "012_"), {}, "row 10 .*a click may be missing"),
        (click_rows("012").replace("ann", "Ann", 1), {}, "is missing.*'ann' and 'Ann'"),
        (click_rows("__0123"), {}, "every trial begins at position 3"),
        (click_rows("0123") + "ann,1,2,5\n", {}, "row 6 .*position 2 is repeated from row 3"),
        (click_rows("012") + "ann,1,4,\n", {}, "row 5, column 'response': the point is missing"),
        ("position,response,s\n1,0,0\n2,1,1\n", {"start_column": "s"}, "row 3: the start differs"),
        ("position,response,length\n1,0,3\n2,1,3\n", {}, "given as 3, so a click is missing"),
        ("prefix,response,length\n01,2,2\n", {}, "row 2, column 'length': 2 leaves no room"),
        ("prefix,response\n01,23\n", {}, "row 2, column 'response': unknown point '23'"),
        ("prefix,guess\n01,2\n", {}, "--response-column"),
    ],
)
def test_messages(saved, text, options, cause):
    with pytest.raises(DataError, match=cause):
        read(saved(text), **options)


def test_trials_may_differ_in_length(saved):
    data = read(saved(click_rows("0123", "01234567", "765")))
    assert list(data) == ["0123", "01234567", "765"]
    assert "Sequences have 3 to 8 points." in data.notes


def test_trial_numbers_may_restart_in_each_group(saved):
    text = "group,trial,position,response\na,1,0,0\nb,1,0,4\na,1,1,1\nb,1,1,5\n"
    assert list(read(saved(text))) == ["01", "45"]


def test_a_trial_past_the_limit(saved):
    with pytest.raises(LimitError, match="65 points"):
        read(saved(click_rows("0" * 65)))


def test_next_point_data(saved):
    path = saved("Subject;Prefix;Response;Count;Length\nann;;1;2;8\nbob;1 2;8;5,0;16\n")
    data = read(path, alphabet="12345678")
    assert isinstance(data, Clicks)
    assert data.table.to_dict("list") == {
        "prefix": ["", "01"],
        "response": [0, 7],
        "length": [8, 16],
        "count": [2, 5],
        "subject": ["ann", "bob"],
    }


@pytest.mark.parametrize(
    "source",
    [
        "012 345",
        "012,345",
        "012, 345",
        "0,1,2 3,4,5",
        "0 1 2, 3 4 5",
        "0-1-2;3-4-5",
        "0 1 2\n345\n",
        ["012", (3, 4, 5)],
        [np.arange(3), range(3, 6)],
        np.arange(6).reshape(2, 3),
        np.arange(6.0).reshape(2, 3),
        np.array(["012", "345"]),
        pd.Series(["012", "345"], dtype="category", name="count"),
        pd.DataFrame({"guess": ["012", "345"]}),
        pd.DataFrame({"sequence": ["012", None, "345"], "rt": [1, None, 2]}),
    ],
)
def test_sources_in_python(source):
    assert list(read(source)) == ["012", "345"]


def test_typed_sequences_are_taken_at_their_word():
    assert list(read("0 1 2")) == ["012"]
    assert list(read("123 1230")) == ["123", "1230"]
    assert list(read(text for text in ["123", "1230"])) == ["123", "1230"]


def test_a_named_index_is_a_column():
    frame = pd.DataFrame({"subject": [7, 8], "sequence": ["01", "02"]}).set_index("subject")
    assert list(read(frame).table["subject"]) == ["7", "8"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("trails.csv", "there is no file 'trails.csv'"),
        ("0123 01x3", "neither a file nor sequences: unknown point 'x' in '01x3'"),
        ("0 1 23", "neither a file nor sequences"),
        ("", "no sequences"),
        ([1234], "item 1: .*leading zeros"),
        (["01", ()], "item 2: the sequence is empty"),
        ([(0, 1.5)], "unknown point '1.5'"),
        ([[[0, 1]]], "item 1: unknown point"),
        (1234, "not as int"),
        (np.zeros((2, 2, 2)), "shape"),
        (pd.Series(["01", None], index=["a", "b"]), "index b.*empty"),
        (pd.DataFrame({"0123": ["4567"]}), "is itself a sequence"),
        (pd.DataFrame({"sequence": []}), "empty"),
    ],
)
def test_bad_sources(source, cause):
    with pytest.raises(DataError, match=cause):
        read(source)


def test_data_passes_through():
    data = read("0123")
    assert read(data, "geo+adhoc") is data
    with pytest.raises(DataError, match="leave out --alphabet"):
        read(data, alphabet="12345678")
