"""A fit as a folder of open formats. docs/saved-fits.md describes them."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd

from mentalese.grammar.cfg import Grammar
from mentalese.grammar.errors import MentaleseError, ModelError
from mentalese.grammar.sequences import language_file
from mentalese.inference.io.folders import digest, results_folder
from mentalese.inference.io.spreadsheets import write_tables
from mentalese.inference.result import UNEXAMINED, Result
from mentalese.inference.samplers.draws import isolated
from mentalese.inference.samplers.own_models import examine
from mentalese.inference.settings import Settings
from mentalese.inference.traces import read_trace
from mentalese.model.data.base import AnyLanguage, Data
from mentalese.model.likelihoods.base import Likelihood
from mentalese.model.likelihoods.registry import BUILT_IN, choose_likelihood
from mentalese.model.prepared import PreparedData
from mentalese.model.priors import prior_file
from mentalese.model.priors.custom import describe
from mentalese.model.priors.scalars import Value
from mentalese.model.priors.weights import Prior

FORMAT = 1
FILES = ("fit.json", "data.json", "trace.nc", "summary.csv", "summary.xlsx")
_BY_COLUMN = "column"
_CHECKED = ("data.json", "trace.nc")


def save(fit: Result, folder: str | os.PathLike[str], overwrite: bool) -> None:
    made_by = recipe(fit.data, fit.settings, dict(fit.versions))
    with results_folder(folder, overwrite=overwrite, recipe=made_by, expected=FILES) as scratch:
        write_fit(fit, scratch)


def write_fit(fit: Result, folder: Path) -> None:
    fit.trace.to_netcdf(str(folder / "trace.nc"), engine="h5netcdf")
    (folder / "data.json").write_text(_data_text(fit.data), encoding="utf-8")
    tables = {"summary": fit.summary()}
    if fit.prior.individual_column is not None:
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
        "unscorable": fit.unscorable,
        "modes": fit.modes.to_dict("list"),
        "sha256": {name: digest(folder / name) for name in _CHECKED},
    }
    (folder / "fit.json").write_text(json.dumps(record, indent=1), encoding="utf-8")


def recipe(data: Data, settings: Settings, *more: Any) -> str | None:
    """A digest of what decides the results, or None where users' own code plays a part."""
    own_code = settings.model is not None or type(settings.likelihood) not in BUILT_IN
    if own_code or isinstance(settings.language, Grammar) or settings.prior.holds_code:
        return None
    text = json.dumps([_settings_record(settings), _data_text(data), *more])
    return hashlib.sha256(text.encode()).hexdigest()


def read_fit(
    folder: str | os.PathLike[str],
    language: AnyLanguage | None,
    prior: Prior | None,
    model: Callable[..., object] | None,
    data: Data | None,
    likelihood: Likelihood | type[Likelihood] | None,
) -> Result:
    """A saved fit, with any of the user's own code and objects that are given again."""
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
        saved_data = _data_from((path / "data.json").read_text(encoding="utf-8"))
        fit = Result(
            trace=read_trace(path / "trace.nc"),
            data=saved_data,
            settings=_settings_from(record, saved_data),
            modes=pd.DataFrame(record["modes"], dtype=float),
            versions=record["versions"],
            notes=tuple(record["notes"]),
            warnings=tuple(record["warnings"]),
            unscorable=record.get("unscorable", record["model"] and UNEXAMINED),
        )
    except (OSError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise MentaleseError(f"the fit in {path} is damaged: {error!r}") from None
    given = {"language": language, "prior": prior}
    for name, value in given.items():
        if value is not None and value.to_dict() != getattr(fit.settings, name).to_dict():
            raise ModelError(f"that {name} differs from the one saved in {path}")
    code: dict[str, Any] = {
        name: value for name, value in {**given, "model": model}.items() if value is not None
    }
    if likelihood is not None:
        code["likelihood"] = chosen = choose_likelihood(fit.data, likelihood)
        if _likelihood_record(chosen) != _likelihood_record(fit.likelihood):
            raise ModelError(f"that likelihood differs from the one saved in {path}")
    if data is not None and _identity(data) != _identity(fit.data):
        raise ModelError(f"that data differs from the one saved in {path}")
    fit = replace(fit, data=data or fit.data, settings=replace(fit.settings, **code))
    if fit.unscorable == UNEXAMINED and model is not None:
        with isolated(0), suppress(MentaleseError):  # other code that it needs may be missing
            traits = examine(fit.settings.bound_model(fit.observations), fit.observations)
            return replace(fit, unscorable=traits.unscorable)
    return fit


def _identity(data: Data) -> dict[str, Any]:
    """The checksum leaves out settings such as `max_size`, which change the likelihood."""
    return {**data.settings(), "name": None, "notes": None, "checksum": data.checksum}


def _settings_record(settings: Settings) -> dict[str, Any]:
    record = {field.name: getattr(settings, field.name) for field in fields(settings)}
    record |= {name: value.to_dict() for name, value in record.items() if isinstance(value, Value)}
    record["language"] = settings.language.to_dict()
    record |= _likelihood_record(settings.likelihood)
    if settings.model is not None:
        record["model"] = getattr(settings.model, "__name__", "custom")
    return record


def _likelihood_record(likelihood: Likelihood) -> dict[str, Any]:
    def plain(prior: object) -> object:
        if isinstance(prior, Value):
            return prior.to_dict()
        return prior if isinstance(prior, float | str) else describe(prior)

    return {
        "likelihood": likelihood.name,
        "parameters": {name: plain(prior) for name, prior in likelihood.priors.items()},
        "own_likelihood": type(likelihood) not in BUILT_IN,
        "normalised": likelihood.normalised,
    }


def _likelihood_from(record: dict[str, Any], data: Data) -> Likelihood:
    priors = {
        name: prior_file.from_dict(prior) for name, prior in record.get("parameters", {}).items()
    }
    if record.get("own_likelihood"):
        saved = {"name": record["likelihood"], "normalised": record["normalised"]}
        members = {**saved, "data_type": type(data), "parameters": priors}
        return type(record["likelihood"], (_UnsavedLikelihood,), members)()
    likelihood = choose_likelihood(data, record["likelihood"])
    if "lapse" in record and "lapse" in likelihood.parameters:
        priors = {"lapse": prior_file.from_dict(record["lapse"])}
    changed = {
        name: prior for name, prior in priors.items() if prior != likelihood.priors.get(name)
    }
    return likelihood.with_priors(**changed)


class _UnsavedLikelihood(Likelihood):
    def prepare(self, data: PreparedData) -> NoReturn:
        raise ModelError(
            "a likelihood's code is not saved; pass it again, as load(folder, likelihood=...)"
        )


def _settings_from(record: dict[str, Any], data: Data) -> Settings:
    values = {field.name: record[field.name] for field in fields(Settings)}
    from_dict = Grammar.from_dict if "text" in record["language"] else language_file.from_dict
    values["language"] = from_dict(record["language"])
    values["prior"] = prior_file.from_dict(record["prior"])
    values["likelihood"] = _likelihood_from(record, data)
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
    kind = {known.data_type.__name__: known.data_type for known in BUILT_IN}[record.pop("kind")]
    return kind.restore(pd.DataFrame(record.pop("table")), record)
