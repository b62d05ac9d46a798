import re
import tomllib
from pathlib import Path

import mentalese as mt

ROOT = Path(__file__).parent.parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_every_folder_of_source_is_listed_for_the_wheel():
    setuptools = PROJECT["tool"]["setuptools"]
    found = {
        ".".join([package, *path.parent.relative_to(ROOT / folder).parts])
        for package, folder in setuptools["package-dir"].items()
        for path in (ROOT / folder).rglob("*.*")
        if "__pycache__" not in path.parts
    }
    assert found == set(setuptools["packages"])


def test_the_version_is_the_same_everywhere():
    cited = re.search("^version: (.*)", (ROOT / "CITATION.cff").read_text("utf-8"), re.MULTILINE)
    assert mt.__version__ == PROJECT["project"]["version"] == cited[1]


def test_the_public_names_are_those_in_the_manual_and_each_explains_itself():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert set(re.findall(r"`mt\.(\w+)", page)) == set(mt.__all__)
    constants = {"IF", "INPUT", "RECURSE", "UNDEFINED"}
    assert {name for name in mt.__all__ if not getattr(mt, name).__doc__} <= constants
