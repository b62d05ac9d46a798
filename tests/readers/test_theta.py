import pytest

from mentalese import DataError, MentaleseWarning
from mentalese.readers import read_theta

THETA = {"ATOMIC": 0.5, "CONCAT": 0.25, "REP": 0.25, "REP0": 1e-07, "REP1": 0.5, "REP2": 0.5}
THETA |= {"+0": 0.75, "B": 0.25, "lapse": 0.01}
SUMMARY = "production,mean,sd\n" + "".join(f"{name},{mean},0.1\n" for name, mean in THETA.items())


@pytest.mark.parametrize("language", [None, "binary"])
def test_ways_of_saving(saved, workbook, language):
    european = "Fit 1\n" + SUMMARY.replace(",", ";").replace(".", ",").replace("mean", "Mean")
    sheet = [["production", "mean"], *THETA.items()]
    for path in (saved(SUMMARY), saved(european, "b.csv"), workbook(Summary=sheet)):
        assert read_theta(path, language) == THETA


def test_a_dropped_plus_sign(saved):
    path = saved(SUMMARY.replace("+0", "0"))
    with pytest.warns(MentaleseWarning, match=r"read as \+0"):
        assert read_theta(path, "binary") == THETA
    with pytest.raises(DataError, match=r"row 8.*give the language"):
        read_theta(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("B,", "#NAME?,", "row 9.*what a spreadsheet makes"),
        ("B,", "C,", "row 9.*unknown production 'C'"),
        ("B,", "+0,", "row 9.*second weight"),
        ("B,0.25,0.1\n", "", "no weight for: B"),
        ("0.75", "-0.75", "row 8, column 'mean'"),
        ("0.75", "nan", "row 8, column 'mean'"),
        ("0.75", "0,75", "row 8: 4 cells"),
        ("mean", "weight", "no column named 'mean'"),
    ],
)
def test_messages(saved, old, new, cause):
    with pytest.raises(DataError, match=cause):
        read_theta(saved(SUMMARY.replace(old, new)), "binary")


def test_a_missing_file(tmp_path):
    with pytest.raises(DataError, match=r"cannot read .*absent\.csv"):
        read_theta(tmp_path / "absent.csv")


def test_a_workbooks_summary_is_read_and_no_option_of_the_data_is_advised(saved, workbook):
    sheet = [["production", "mean"], *THETA.items()]
    assert read_theta(workbook(individuals=sheet[:3], summary=sheet), "binary") == THETA
    for path in (workbook(A=sheet, B=sheet), saved(SUMMARY, encoding="utf-16")):
        with pytest.raises(DataError, match=r"name one 'summary'$|CSV UTF-8$"):
            read_theta(path)
