"""The examples in the README and the manual, and a way to run them."""

import re
import shlex
from contextlib import nullcontext
from pathlib import Path

import pytest
from matplotlib import pyplot

from mentalese import MentaleseWarning
from mentalese.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def commands(text):
    return re.findall("^mentalese (.*)", text.replace("\\\n", ""), re.MULTILINE)


def examples(page):
    """A page's files, Python and commands, in order, as (kind, title, text)."""
    return tuple(
        (kind, title, body)
        for kind, title, body in BLOCK.findall(page.read_text("utf-8"))
        if title or kind == "python" or (kind == "sh" and commands(body))
    )


def run_examples(blocks):
    """Run them in the current folder, and return the names that they define."""
    names = {"__name__": "__main__"}
    for kind, title, body in blocks:
        if title:
            Path(title).write_text(body, "utf-8")
        elif kind == "python":
            announced = pytest.warns(MentaleseWarning) if "# warns" in body else nullcontext()
            with announced:
                exec(compile(body, "<manual>", "exec"), names)
        else:
            for line in commands(body):
                with pytest.raises(SystemExit) as stop:
                    main(shlex.split(line, comments=True))
                assert stop.value.code == 0, line
    pyplot.close("all")
    return names
