"""Output folders: written whole or not at all, and never over other results unasked."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mentalese.grammar.errors import MentaleseError

_MANIFEST = ".mentalese.json"


@contextmanager
def results_folder(
    folder: str | os.PathLike[str],
    *,
    overwrite: bool,
    recipe: str | None = None,
    expected: Iterable[str] = (),
) -> Iterator[Path]:
    """A scratch folder whose contents replace the results in `folder` if the block completes.

    `recipe` identifies what makes the results: a rerun of the same one may replace its own, if
    nobody has edited them. The `expected` files are checked before the work starts. Other files
    are left alone, in subfolders too.
    """
    target = Path(folder)
    if target.exists() and not target.is_dir():
        raise MentaleseError(f"{target} is a file, not a folder for results")
    _earlier_results(target, expected, overwrite, recipe)
    created = not target.exists()
    target.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=target))
    fresh, replaced = scratch / "new", scratch / "old"
    fresh.mkdir()
    try:
        yield fresh
        files = {name: digest(fresh / name) for name in _files_under(fresh)}
        (fresh / _MANIFEST).write_text(json.dumps({"recipe": recipe, "files": files}))
        earlier = _earlier_results(target, files, overwrite, recipe)
        moves_out = [(target / name, replaced / name) for name in earlier]
        moves_in = [(fresh / name, target / name) for name in (*files, _MANIFEST)]
        _move_all(moves_out + moves_in)
        shutil.rmtree(scratch)
        for emptied in {(target / name).parent for name in earlier}:
            if not any(emptied.iterdir()):
                emptied.rmdir()
    finally:
        # If even undoing failed, the earlier results are still in the scratch folder.
        if scratch.exists() and not _files_under(replaced):
            shutil.rmtree(scratch)
        if created and not any(target.iterdir()):
            target.rmdir()


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files_under(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def _earlier_results(
    target: Path, names: Iterable[str], overwrite: bool, recipe: str | None
) -> list[str]:
    """The files that have to make way, if they may."""
    made_by, written = _manifest(target)
    in_the_way = sorted(name for name in {*written, *names} if (target / name).is_file())
    is_rerun = recipe is not None and made_by == recipe
    others = [
        name for name in in_the_way if not is_rerun or written.get(name) != digest(target / name)
    ]
    if others and not overwrite:
        raise MentaleseError(
            f"{target} holds other results ({', '.join(others[:3])}); choose another folder, "
            "or replace them with --overwrite (overwrite=True in Python)"
        )
    if (target / _MANIFEST).exists():
        in_the_way.append(_MANIFEST)
    return in_the_way


def _manifest(target: Path) -> tuple[str | None, dict[str, str]]:
    """The recipe of the results in `target`, and the digest of each of their files."""
    if not (target / _MANIFEST).exists():
        return None, {}
    with suppress(ValueError, TypeError, KeyError):
        record = json.loads((target / _MANIFEST).read_text())
        files = dict(record["files"])
        if not any(Path(name).is_absolute() or ".." in Path(name).parts for name in files):
            return record["recipe"], files
    raise MentaleseError(f"{target / _MANIFEST} is damaged; choose another folder")


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or undo those made."""
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            os.replace(source, destination)
    except BaseException:
        for source, destination in reversed(moves):
            if destination.is_file() and not source.exists():
                os.replace(destination, source)
        raise
