"""A fit as a folder of open formats. docs/saved-fits.md describes them."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd

from mentalese.grammar.cfg import Grammar
from mentalese.grammar.errors import MentaleseError, ModelError
from mentalese.grammar.sequences import language_file
from mentalese.inference.fit import Fit
from mentalese.inference.io.folders import digest, results_folder
from mentalese.inference.io.spreadsheets import write_tables
from mentalese.inference.settings import Settings
from mentalese.inference.traces import read_trace
from mentalese.model.data.base import Data
from mentalese.model.likelihoods.registry import LIKELIHOODS, AnyLanguage
from mentalese.model.priors import prior_file
from mentalese.model.priors.scalars import Value

FORMAT = 1
FILES = ("fit.json", "data.json", "trace.nc", "summary.csv", "summary.xlsx")
_BY_COLUMN = "column"
_CHECKED = ("data.json", "trace.nc")


def save(fit: Fit, folder: str | os.PathLike[str], overwrite: bool) -> None:
    made_by = recipe(fit.data, fit.settings, dict(fit.versions))
    with results_folder(folder, overwrite=overwrite, recipe=made_by, expected=FILES) as scratch:
        write_fit(fit, scratch)


def write_fit(fit: Fit, folder: Path) -> None:
    fit.trace.to_netcdf(str(folder / "trace.nc"), engine="h5netcdf")
    (folder / "data.json").write_text(_data_text(fit.data), encoding="utf-8")
    tables = {"summary": fit.summary()}
    if fit.prior.owner_column is not None:
        tables["individuals"] = fit.individuals()
    write_tables(folder, "summary", tables)
    record = {
        "format": FORMAT,
        **_settings_record(fit.settings),
        **({"start": _BY_COLUMN} if "start" in fit.data.key else {}),
        "data_checksum": fit.data.checksum,
        "versions": dict(fit.versions),
        "notes": fit.notes,
        "warnings": fit.warnings,
        "modes": fit.modes.to_dict("list"),
        "sha256": {name: digest(folder / name) for name in _CHECKED},
    }
    (folder / "fit.json").write_text(json.dumps(record, indent=1), encoding="utf-8")


def recipe(data: Data, settings: Settings, *more: Any) -> str | None:
    """A digest of what decides the results, or None where users' own code plays a part."""
    own_code = isinstance(settings.language, Grammar) or "Custom(" in repr(settings.prior)
    if own_code or settings.model is not None:
        return None
    text = json.dumps([_settings_record(settings), _data_text(data), *more])
    return hashlib.sha256(text.encode()).hexdigest()


def load(
    folder: str | os.PathLike[str],
    *,
    language: AnyLanguage | None = None,
    prior: Any = None,
    model: Any = None,
    data: Data | None = None,
) -> Fit:
    """A saved fit, whole but for users' own code and objects.

    To run those again, pass them: a `Grammar` with its meanings as `language`, a custom `prior`
    or `model`, or `data` whose inputs are objects.
    """
    path = Path(folder)
    if not (path / "fit.json").is_file():
        raise MentaleseError(f"{path} holds no saved fit: there is no fit.json")
    try:
        record = json.loads((path / "fit.json").read_text(encoding="utf-8"))
        if record["format"] > FORMAT:
            raise MentaleseError(f"{path} has format {record['format']}; upgrade mentalese")
        for name in _CHECKED:
            if digest(path / name) != record["sha256"][name]:
                raise MentaleseError(f"{path / name} has changed since the fit was saved")
        fit = Fit(
            trace=read_trace(path / "trace.nc"),
            data=_data_from((path / "data.json").read_text(encoding="utf-8")),
            settings=_settings_from(record),
            modes=pd.DataFrame(record["modes"], dtype=float),
            versions=record["versions"],
            notes=tuple(record["notes"]),
            warnings=tuple(record["warnings"]),
        )
    except (OSError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise MentaleseError(f"the fit in {path} is damaged: {error!r}") from None
    given = {"language": language, "prior": None if prior is None else prior_file.prior(prior)}
    for name, value in given.items():
        if value is not None and value.to_dict() != getattr(fit.settings, name).to_dict():
            raise ModelError(f"that {name} differs from the one saved in {path}")
    code = {name: value for name, value in {**given, "model": model}.items() if value is not None}
    if data is not None and _identity(data) != _identity(fit.data):
        raise ModelError(f"that data differs from the one saved in {path}")
    return replace(fit, data=data or fit.data, settings=replace(fit.settings, **code))


def _identity(data: Data) -> dict[str, Any]:
    """The checksum leaves out settings such as `max_size`, which change the likelihood."""
    return {**data.settings(), "name": None, "notes": None, "checksum": data.checksum}


def _settings_record(settings: Settings) -> dict[str, Any]:
    record = {field.name: getattr(settings, field.name) for field in fields(settings)}
    record |= {name: value.to_dict() for name, value in record.items() if isinstance(value, Value)}
    record["language"] = settings.language.to_dict()
    if settings.model is not None:
        record["model"] = getattr(settings.model, "__name__", "custom")
    return record


def _settings_from(record: dict[str, Any]) -> Settings:
    values = {field.name: record[field.name] for field in fields(Settings)}
    from_dict = Grammar.from_dict if "text" in record["language"] else language_file.from_dict
    values["language"] = from_dict(record["language"])
    values |= {name: prior_file.from_dict(record[name]) for name in ("prior", "lapse")}
    if record["start"] == _BY_COLUMN:
        values["start"] = Settings.start
    if record["model"] is not None:
        values["model"] = _UnsavedModel(record["model"])
    return Settings(**values)


class _UnsavedModel:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *_: Any) -> NoReturn:
        raise ModelError("a model's code is not saved; pass it again, as load(folder, model=...)")


def _data_text(data: Data) -> str:
    table = {name: data.table[name].tolist() for name in data.table}
    return json.dumps({"kind": type(data).__name__, **data.settings(), "table": table})


def _data_from(text: str) -> Data:
    record = json.loads(text)
    kind = {kind.__name__: kind for kind in LIKELIHOODS}[record.pop("kind")]
    return kind.restore(pd.DataFrame(record.pop("table")), record)
