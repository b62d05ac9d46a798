"""A trace as a netCDF file, whatever its labels are and however full the disk is."""

from __future__ import annotations

import io
import json
import warnings
from pathlib import Path

import h5netcdf
import numpy as np
import xarray as xr

from mentalese.grammar.printable import printable
from mentalese.inference.io.folders import write_file
from mentalese.inference.traces import Trace, groups_of, make_trace

_EXACT = "exact_labels"


def write_trace(trace: Trace, path: Path) -> None:
    """Build the file in memory, since HDF5 crashes the process when a write to disk fails."""
    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        for name, group in groups_of(trace).items():
            numeric = [key for key, values in group.items() if values.dtype.kind in "biuf"]
            store = xr.backends.H5NetCDFStore(file.create_group(name), mode="w")
            _escaped(group).dump_to_store(store, encoding={key: {"zlib": True} for key in numeric})
    write_file(path, content.getbuffer())


def read_trace(path: Path) -> Trace:
    """Read the whole file and close it, so that it can be replaced."""
    # xarray adds a warnings filter of its own as it reads.
    with warnings.catch_warnings(), xr.open_datatree(path, engine="h5netcdf") as tree:
        groups = groups_of(tree.load())
    return make_trace({name: _unescaped(group) for name, group in groups.items()})


def _escaped(group: xr.Dataset) -> xr.Dataset:
    """Labels that HDF5 cannot hold are written as escapes, and exactly in an attribute."""
    for name, coordinate in group.coords.items():
        labels = coordinate.values.ravel().tolist()
        if any(isinstance(label, str) and printable(label) != label for label in labels):
            shown = np.reshape([printable(label) for label in labels], coordinate.shape)
            attributes = {**coordinate.attrs, _EXACT: json.dumps(labels)}
            group = group.assign_coords({name: (coordinate.dims, shown, attributes)})
    return group


def _unescaped(group: xr.Dataset) -> xr.Dataset:
    for name, coordinate in group.coords.items():
        attributes = dict(coordinate.attrs)
        if _EXACT in attributes:
            labels = np.array(json.loads(attributes.pop(_EXACT)), dtype=object)
            exact = (coordinate.dims, labels.reshape(coordinate.shape), attributes)
            group = group.assign_coords({name: exact})
    return group
