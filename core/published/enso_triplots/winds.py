"""300 hPa winds at storms' centres, from the user's NCEP or ERA5 netCDF files."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.interpolate import RegularGridInterpolator

from ...arrays import DAY, HOUR, Floats, Ints, Times
from ...errors import InputError
from ...io.tracks.formats.ibtracs import NETCDF_LOCK
from ...io.tracks.formats.netcdf import require_netcdf
from ...language import Message
from .features import STEERING_COLUMNS

LEVEL_HPA = 300
_COMPONENT_ALIASES = {"uwnd": "u_ms", "u": "u_ms", "vwnd": "v_ms", "v": "v_ms"}
_AXIS_ALIASES = {
    "valid_time": "time",
    "pressure_level": "level",
    "isobaricInhPa": "level",
    "latitude": "lat",
    "longitude": "lon",
}
_MAX_VALUES_PER_READ = 4_000_000
_TIME_TOLERANCE_H = 3
_SHORTEST_MONTH = 28 * DAY


def assign_reanalysis_winds(fixes: pd.DataFrame, files: Iterable[tuple[str, Path | bytes]]) -> pd.DataFrame:
    """Return `fixes` with steering winds (m/s) from `files`, as (name, path or bytes); NaN outside them.

    The files may be split by year or by component. Gaps are not filled with storm motion, which is a
    different quantity. Raises `InputError` if a file is invalid or no fix gets both components.
    """
    winds = {name: np.full(len(fixes), np.nan) for name in STEERING_COLUMNS}
    for name, file in files:
        with _open_wind_fields(name, file) as fields:
            for component, field in fields.items():
                sampled = _interpolate_at_fixes(field, fixes)
                winds[component] = np.where(np.isnan(sampled), winds[component], sampled)
    is_covered = [np.isfinite(component) for component in winds.values()]
    if not np.any(is_covered):
        raise InputError(
            "These files were read, but they have a wind at no storm's position and time. "
            "Add files that cover the west Pacific in the years of the episodes."
        )
    if not np.all(is_covered, axis=0).any():
        raise InputError("These files never give both u and v for the same storm. Add the missing component.")
    return fixes.assign(**winds)


def check_wind_file(name: str, file: Path | bytes) -> None:
    """Raise `InputError` if `file` has no wind at 300 hPa. The wind values are not read."""
    with _open_wind_fields(name, file):
        pass


@contextmanager
def _open_wind_fields(name: str, file: Path | bytes) -> Iterator[dict[str, xr.DataArray]]:
    require_netcdf()
    try:
        if sys.platform == "win32" and isinstance(file, Path) and not str(file.absolute()).isascii():
            file = file.read_bytes()  # On Windows, the netCDF library cannot open a non-ASCII path.
        # The netCDF library is not thread-safe, so every reader of it takes the same lock.
        with NETCDF_LOCK, xr.open_dataset(file, engine="netcdf4", cache=False) as dataset:
            yield _select_wind_fields(dataset)
    except InputError as error:
        raise _build_file_error(name, error.message) from None
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise _build_file_error(name, Message("It cannot be read ({cause}).", cause=str(error))) from None


def _build_file_error(name: str, cause: Message) -> InputError:
    return InputError(
        "{name} cannot be used. {cause} "
        "Give NCEP (uwnd, vwnd) or ERA5 (u, v) netCDF files on pressure levels, with 300 hPa.",
        name=name,
        cause=cause,
    )


def _select_wind_fields(dataset: xr.Dataset) -> dict[str, xr.DataArray]:
    """Return each wind component at 300 hPa as a lazy array over time, lat and lon."""
    # A file converted from GRIB also has the forecast's reference time.
    if "valid_time" in dataset.coords:
        steps = dataset["valid_time"].dims
        dataset = dataset.swap_dims(dict.fromkeys(steps, "valid_time")).drop_vars("time", errors="ignore")
    dataset = dataset.rename({old: new for old, new in _AXIS_ALIASES.items() if old in dataset.coords})
    if missing := [axis for axis in _AXIS_ALIASES.values() if axis not in dataset.coords]:
        raise InputError("It has no {axis} coordinate.", axis=missing[0])
    if LEVEL_HPA not in dataset["level"].to_numpy():
        raise InputError("It has no {level} hPa level.", level=LEVEL_HPA)
    if dataset["time"].dtype.kind != "M":
        raise InputError("Its times are not dates, as in a climatology.")
    if "time" not in dataset.dims:  # A single time step may be stored as a scalar coordinate.
        dataset = dataset.expand_dims("time")
    if "level" in dataset.dims:
        dataset = dataset.sel(level=LEVEL_HPA)
    fields = {component: dataset[name] for name, component in _COMPONENT_ALIASES.items() if name in dataset}
    if not fields or any(set(field.dims) != {"time", "lat", "lon"} for field in fields.values()):
        raise InputError("It has no wind on a grid of only time, latitude and longitude.")
    rows, columns = dataset.sizes["lat"], dataset.sizes["lon"]
    if min(rows, columns) < 2 or rows * columns > _MAX_VALUES_PER_READ:
        raise InputError(
            "Its grid is {rows} by {columns}. It must be at least 2 by 2, with at most {max_points:,} "
            "points.",
            rows=rows,
            columns=columns,
            max_points=_MAX_VALUES_PER_READ,
        )
    return fields


def _interpolate_at_fixes(field: xr.DataArray, fixes: pd.DataFrame) -> Floats:
    """Interpolate `field` bilinearly at `fixes`. Only the time steps with a fix are read, in blocks."""
    step = _match_time_steps(field, fixes["time"].to_numpy())
    lon, columns = np.unique(field["lon"].to_numpy() % 360, return_index=True)
    required_steps = np.unique(step[step >= 0])
    steps_per_read = _MAX_VALUES_PER_READ // (field.sizes["lat"] * field.sizes["lon"])
    positions = fixes[["lat", "lon"]].to_numpy()
    sampled = np.full(len(fixes), np.nan)
    for start in range(0, len(required_steps), steps_per_read):
        block = required_steps[start : start + steps_per_read]
        values = field.isel(time=block).load().transpose("time", "lat", "lon").to_numpy()[..., columns]
        grid = (block, field["lat"].to_numpy().astype(float), lon.astype(float))
        rows = np.isin(step, block)
        interpolate = RegularGridInterpolator(grid, values.astype(float), bounds_error=False)
        sampled[rows] = interpolate(np.column_stack([step[rows], positions[rows]]))
    # A region that spans the prime meridian has a gap within 0-360°, which must not be interpolated across.
    widths = np.diff(lon)
    is_in_gap = (widths > 2 * np.median(widths))[np.searchsorted(lon[1:-1], positions[:, 1])]
    return np.where(is_in_gap, np.nan, sampled)


def _match_time_steps(field: xr.DataArray, times: Times) -> Ints:
    """Return each time's step or -1: its month or day in a file of means, else the nearest within 3 h."""
    steps = field["time"].to_numpy()
    if (np.diff(steps) <= 0 * HOUR).any():
        raise InputError("Its times repeat or are out of order.")
    period = f"datetime64[{_infer_time_unit(field)}]"
    index, target = (
        pd.DatetimeIndex(values.astype(period).astype("datetime64[s]")) for values in (steps, times)
    )
    return np.asarray(
        index.get_indexer(target, method="nearest", tolerance=pd.Timedelta(hours=_TIME_TOLERANCE_H))
    )


def _infer_time_unit(field: xr.DataArray) -> str:
    """Return a NumPy time unit: "M" or "D" for monthly or daily means, and "s" for instantaneous values."""
    if field.sizes["time"] == 1:
        # One step has no spacing. ERA5 marks its monthly means with a step type such as "avgua".
        return "M" if str(field.attrs.get("GRIB_stepType")).startswith("avg") else "s"
    spacing = np.diff(field["time"].to_numpy()).min()
    if spacing >= _SHORTEST_MONTH:
        return "M"
    return "D" if spacing >= DAY else "s"
