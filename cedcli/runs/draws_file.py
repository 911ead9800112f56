"""draws.nc, in the NetCDF layout that ArviZ opens."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5netcdf
import h5py
import numpy as np

from cedcli.arrays import Array
from cedcli.version import __version__

if TYPE_CHECKING:
    from cedcli.runs.schedule import Samples

Labels = Mapping[str, Sequence[str]]  # for the dimensions effect, parameter, set and cluster


def _write_group(
    file: Any,
    name: str,
    variables: Mapping[str, tuple[Array, Labels]],
    draws: Array,
) -> None:
    group = file.create_group(name)
    group.attrs.update(inference_library="cedcli", inference_library_version=__version__)
    for variable, (values, labels) in variables.items():
        coordinates = {"chain": np.arange(len(values)), "draw": draws}
        coordinates |= {key: np.array(texts, h5py.string_dtype()) for key, texts in labels.items()}
        for dimension, ticks in coordinates.items():
            if dimension not in group.dimensions:
                group.dimensions[dimension] = len(ticks)
                group.create_variable(dimension, (dimension,), data=ticks)
        if values.dtype == bool:  # NetCDF has no booleans; this is how xarray stores them
            stored = group.create_variable(variable, tuple(coordinates), data=values.astype("i1"))
            stored.attrs["dtype"] = "bool"
        else:
            group.create_variable(variable, tuple(coordinates), data=values)


def write_draws(path: Path, samples: Samples, labels: Labels) -> None:
    draws = np.arange(samples.draws)
    effects, parameters = np.split(samples.quantities, [len(labels["effect"])], axis=2)
    content = io.BytesIO()  # HDF5 crashes the process if a write to disk fails
    with h5netcdf.File(content, "w") as file:
        posterior = {
            "effects": (effects, {"effect": labels["effect"]}),
            "parameters": (parameters, {"parameter": labels["parameter"]}),
        }
        _write_group(file, "posterior", posterior, draws)
        statistics = {
            name: (each, dict[str, list[str]]()) for name, each in samples.statistics.items()
        }
        _write_group(file, "sample_stats", statistics, draws)
        if samples.cluster_effects.size:
            # A group of their own, since they may be kept for only some of the draws.
            own = samples.cluster_effects, {key: labels[key] for key in ("set", "cluster")}
            _write_group(file, "cluster_effects", {"effects": own}, draws[:: samples.thinning])
    path.write_bytes(content.getbuffer())


def read_draws(path: Path, variable: str) -> Array:
    """(chain, draw, row of its table)"""
    with h5py.File(path, locking=False) as file:  # HDF5's own lock fails on many shared disks
        return file["posterior"][variable][()]
