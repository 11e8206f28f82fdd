"""A FeatureMatrix in HDF5. docs/store-format.md is the specification."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import msgspec
import numpy as np
import pandas as pd

from .errors import InputError
from .hdf5_writer import write_hdf5
from .matrix import FeatureMatrix
from .output import PathLike, sole_writer, write_whole
from .spectra.recipe import Recipe
from .version import __version__

FORMAT, FORMAT_VERSION = "msengine-store", 1
StoreLike = PathLike | FeatureMatrix


def is_store(path: PathLike) -> bool:
    return Path(path).is_file() and (Path(path).suffix.lower() in (".h5", ".hdf5") or h5py.is_hdf5(path))


@contextmanager
def open_store(path: PathLike) -> Iterator[h5py.File]:
    """The HDF5 file, for reading, once it is known to be a store that this release understands."""
    if not Path(path).is_file():
        raise InputError(f"{path} {'is a folder, not a store' if Path(path).exists() else 'does not exist'}")
    if not h5py.is_hdf5(path):
        raise InputError(f"{path} is not a store; make one with `msengine process` or `msengine import`")
    try:
        file = h5py.File(path, "r")
    except OSError as error:
        raise InputError(f"{path} is cut short or damaged ({error})") from None
    with file:
        if str(file.attrs.get("format")) != FORMAT:
            raise InputError(f"{path} is an HDF5 file, but not an msengine store")
        if (version := file.attrs.get("format_version")) != FORMAT_VERSION:
            raise InputError(f"{path} is in store format {version}, newer than this msengine reads; upgrade it")
        yield file


def read_store(source: StoreLike) -> FeatureMatrix:
    """The matrix as it was stored: for spectra, one row a spectrum. See `FeatureMatrix.by_sample`."""
    if isinstance(source, FeatureMatrix):
        return source
    with open_store(source) as file:
        try:
            return FeatureMatrix(
                values=file["values"][()],
                rows=_read_table(file["rows"]),
                features=_read_table(file["features"]),
                level=file.attrs["level"],
                transform=file.attrs["transform"],
                scale_id=file.attrs["scale_id"] or None,
                layers={name: layer[()] for name, layer in file["layers"].items()},
                provenance=json.loads(file["provenance"][()]),
                conflicts=json.loads(file["conflicts"][()]),
                recipe=msgspec.json.decode(file["recipe"][()], type=Recipe) if "recipe" in file else None,
            )
        except (KeyError, OSError, ValueError, msgspec.DecodeError) as error:
            raise InputError(f"{source} is damaged ({error})") from None


def write_store(matrix: FeatureMatrix, path: PathLike, force: bool = False) -> None:
    with sole_writer(path), write_whole(path, force) as scratch, write_hdf5(scratch) as file:
        write_matrix(file, matrix)


def write_matrix(file: h5py.File, matrix: FeatureMatrix) -> None:
    """Write the matrix into an open file, in place of any that is there."""
    for name in {"values", "rows", "features", "layers", "provenance", "conflicts", "recipe"} & set(file):
        del file[name]
    file.attrs.update(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        written_by=f"msengine {__version__}",
        level=matrix.level,
        transform=matrix.transform,
        scale_id=matrix.scale_id or "",
    )
    file["values"] = np.asarray(matrix.values, np.float64)
    file["provenance"], file["conflicts"] = json.dumps(matrix.provenance), json.dumps(matrix.conflicts)
    if matrix.recipe:
        file["recipe"] = msgspec.json.encode(matrix.recipe).decode()
    _write_table(file.create_group("rows"), matrix.rows)
    _write_table(file.create_group("features"), matrix.features)
    layers = file.create_group("layers")
    for name, layer in matrix.layers.items():
        layers[name] = layer


def _write_table(group: h5py.Group, table: pd.DataFrame) -> None:
    # Columns are numbered, since a user's name for one may hold a slash.
    for number, (name, column) in enumerate(table.items()):
        if column.dtype.kind in "fiub":
            dataset = group.create_dataset(str(number), data=column.to_numpy())
        else:
            texts = np.array([str(cell) for cell in column.to_numpy(object, na_value="")], object)
            dataset = group.create_dataset(str(number), data=texts, dtype=h5py.string_dtype())
        dataset.attrs["name"] = name


def _read_table(group: h5py.Group) -> pd.DataFrame:
    columns = {}
    for number in range(len(group)):
        dataset = group[str(number)]
        cells = dataset.asstr()[()] if dataset.dtype == object else dataset[()]
        columns[dataset.attrs["name"]] = np.where(cells == "", None, cells) if dataset.dtype == object else cells
    return pd.DataFrame(columns)
