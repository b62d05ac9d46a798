"""What programs can rely on: public names, their arguments, and the commands with their flags.

At a release, `python -m promises.surface promises/VERSION`, run in `tests`, records these and the
manual's examples.
"""

import inspect
import json
import sys
from pathlib import Path

import typer
from manual import PAGES, examples

import mentalese as mt
from mentalese.cli import app

LITERALS = (type(None), bool, int, float, str, tuple)


def arguments(value):
    """Each argument's name, kind and default; None for what cannot be called."""
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[one.name, one.kind.name, _default(one.default)] for one in parameters]


def _default(value):
    if value is inspect.Parameter.empty:
        return "required"
    return repr(value) if isinstance(value, (*LITERALS, mt.Beta, mt.Dirichlet)) else "optional"


def names():
    """The arguments of every public name, and of the members of public classes and modules."""
    found = {}
    for name in mt.__all__:
        value = getattr(mt, name)
        found[name] = arguments(value)
        if inspect.ismodule(value):
            found |= {f"{name}.{one}": arguments(getattr(value, one)) for one in value.__all__}
        elif inspect.isclass(value):
            ours = [base for base in value.__mro__ if base.__module__.startswith("mentalese")]
            members = {one for base in ours for one in vars(base) if not one.startswith("_")}
            found |= {f"{name}.{one}": arguments(getattr(value, one)) for one in sorted(members)}
    return found


def commands():
    """For each command: its flags, or its arguments by position, and their defaults."""
    root = typer.main.get_command(app)
    found = {}
    for name, command in {"": root, **root.commands}.items():
        found[name] = {}
        for position, one in enumerate(command.params):
            spellings = [*one.opts, *one.secondary_opts]
            if one.param_type_name == "argument":
                spellings = [f"argument {position}"]
            default = "required" if one.required else repr(one.default)
            found[name] |= dict.fromkeys(spellings, default)
    return found


def _one_a_line(record):
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    manual = {page.name: examples(page) for page in PAGES if examples(page)}
    for name, record in {"names": names(), "commands": commands(), "examples": manual}.items():
        (folder / f"{name}.json").write_text(_one_a_line(record), "utf-8")
