"""A command keeps the sampling that it finished, or fails before it samples."""

import shutil
from pathlib import Path

import pytest

import mentalese as mt
from mentalese import reports
from mentalese.api import fitting
from mentalese.cli import main
from mentalese.inference.io import spreadsheets

SHORT = "--language binary --chains 1 --draws 4 --warmup 0 --jobs 1 --out out"
GROUPS = "fit groups.csv --per-group"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("groups.csv").write_text("sequence,group\n0011,a\n0101,b\n")

    def failing_command(line):
        with pytest.raises(SystemExit) as stop:
            main(f"{line} {SHORT}".split())
        assert stop.value.code == 2
        return capsys.readouterr().err

    return failing_command


def fail(*_, **__):
    raise OSError("No space left on device")


@pytest.mark.parametrize(
    ("line", "step", "folders"),
    [
        ("fit 0011", (reports, "report"), ["out"]),
        ("fit 0011", (spreadsheets, "_workbook"), ["out"]),
        ("select 0011", (mt.Fit, "select"), ["out/fit"]),
        (GROUPS, (spreadsheets, "_workbook"), ["out/group-1-a", "out/group-2-b"]),
    ],
)
def test_a_later_step_that_fails_leaves_the_fit(run, monkeypatch, line, step, folders):
    monkeypatch.setattr(*step, fail)
    assert "its sampling is kept in out\n" in run(line)
    assert [len(mt.load(folder).data) for folder in folders] == [1] * len(folders)
    assert not list(Path("out").glob(".*finished"))


def test_it_is_kept_beside_earlier_results_and_not_over_them(run, monkeypatch):
    shutil.copytree(Path(__file__).parent.parent / "stored/geo-1", "out")
    monkeypatch.setattr(reports, "report", fail)
    assert "kept in out/kept" in run("fit 0011 --overwrite").replace("\\", "/")
    assert [mt.load(folder).language.name for folder in ("out", "out/kept")] == ["geo", "binary"]


@pytest.mark.parametrize("taken", ["differences.csv", "group-2-b/summary.csv"])
def test_any_file_in_the_way_is_found_before_the_sampling(run, monkeypatch, taken):
    monkeypatch.setattr(fitting, "fit_each", fail)
    Path("out/group-2-b").mkdir(parents=True)
    Path("out", taken).write_text("mine")
    assert f"holds other results ({taken})" in run(GROUPS)


def test_impossible_data_in_the_last_group_is_found_before_the_sampling(run, monkeypatch):
    monkeypatch.setattr(fitting, "fit_each", fail)
    Path("groups.csv").write_text("sequence,group\n0000,a\n0101,b\n")
    mt.Fixed({"B": 0.0}).save("prior.toml")
    assert "no program for sequence 0101" in run(f"{GROUPS} --prior prior.toml")
