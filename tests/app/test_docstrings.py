"""What a notebook user reads after `?` is complete, and its examples run."""

import doctest
import importlib
import pkgutil
import warnings

import pytest
from matplotlib import pyplot

import mentalese as mt


def docstrings_with_examples():
    for found in pkgutil.walk_packages(mt.__path__, "mentalese."):
        if found.name != "mentalese.__main__":
            tests = doctest.DocTestFinder().find(importlib.import_module(found.name), globs={})
            yield from (test for test in tests if test.examples)


EXAMPLES = list(docstrings_with_examples())


@pytest.mark.parametrize("test", EXAMPLES, ids=lambda test: test.name.removeprefix("mentalese."))
def test_the_examples_run(test, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test.globs = {"mt": mt, "__name__": "__main__"}
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    said = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mt.MentaleseWarning)
        failed, _ = runner.run(test, out=said.append)
    pyplot.close("all")
    assert not failed, "".join(said)


def test_only_the_whole_reproduction_is_too_long_to_run():
    skipped = {t.name for t in EXAMPLES for one in t.examples if one.options.get(doctest.SKIP)}
    assert skipped == {"mentalese.paper.reproduction.reproduce"}
