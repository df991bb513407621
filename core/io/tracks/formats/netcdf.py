"""NOAA's IBTrACS as netCDF."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from ....arrays import Floats, Ints, Times
from ....errors import InputError
from ....language import Message
from ...tables.report import ParseReport
from .columns import compute_mean_radius
from .ibtracs import INTENSITY_ROLES, NETCDF_LOCK, select_agency_values

MAX_NETCDF_CELLS = 10_000_000
_REQUIRED_VARIABLES = ("sid", "name", "time", "lat", "lon")
_TEXT_VARIABLES = ("sid", "name", "track_type", "wmo_agency")
_RADIUS_VARIABLES = {"tokyo_radii": ("tokyo_r30_long", "tokyo_r30_short"), "usa_radii": ("usa_r34",)}
_MAX_TEXT_LENGTH, _QUADRANT_COUNT = 20, 4


def is_netcdf(data: bytes) -> bool:
    """Return whether `data` starts with a netCDF or HDF5 signature."""
    return data.startswith((b"\x89HDF", b"CDF\x01", b"CDF\x02", b"CDF\x05"))


def require_netcdf() -> None:
    """Raise `InputError` if the netCDF4 library is not installed."""
    if find_spec("netCDF4") is None:
        raise InputError(
            "Reading netCDF files needs the netCDF4 library, which is not installed. "
            "It has no build for some older Macs. For tracks, use a CSV file instead."
        )


def parse_netcdf_fixes(data: bytes, report: ParseReport) -> pd.DataFrame:
    """Parse IBTrACS netCDF `data` into a table of fixes, numbered in file order."""
    require_netcdf()
    from netCDF4 import Dataset

    report.add_fact(Message("Format"), "IBTrACS netCDF")
    report.add_fact(Message("Time zone"), Message("UTC (fixed by the format)"))
    try:
        with NETCDF_LOCK, Dataset("upload", memory=data) as file:
            fixes = _extract_fixes(file.variables)
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError, IndexError, TypeError, AttributeError, OverflowError):
        raise InputError("The netCDF file is damaged. Download it again.") from None
    return select_agency_values(fixes, fixes, report)


def _extract_fixes(variables: dict[str, Any]) -> pd.DataFrame:
    if missing_names := [name for name in _REQUIRED_VARIABLES if name not in variables]:
        raise InputError(
            "This netCDF file is not IBTrACS version 4: it has no '{name}'. Use that, or a CSV.",
            name=missing_names[0],
        )
    numeric_names = [name for name in ("lat", "lon", *INTENSITY_ROLES) if name in variables]
    radii = {
        role: names for role, names in _RADIUS_VARIABLES.items() if all(name in variables for name in names)
    }
    widths = dict.fromkeys(("time", *numeric_names), 1) | dict.fromkeys(_TEXT_VARIABLES, _MAX_TEXT_LENGTH)
    widths |= {name: _QUADRANT_COUNT for names in radii.values() for name in names}
    if any(
        variables[name].size > MAX_NETCDF_CELLS * widths[name] for name in widths.keys() & variables.keys()
    ):
        raise InputError(
            "The netCDF file has over {limit:,} cells (storms × times). Select fewer storms.",
            limit=MAX_NETCDF_CELLS,
        )
    time_values = _read_floats(variables["time"])
    fix_indices = np.nonzero(np.isfinite(time_values))
    storm, _ = fix_indices
    # Positions are stored as float32, which is precise to four decimals in this range.
    columns: dict[str, Any] = {
        name: _read_floats(variables[name])[fix_indices].round(4) for name in numeric_names
    }
    for role, names in radii.items():
        columns[role] = compute_mean_radius(
            np.column_stack([_read_floats(variables[name])[fix_indices] for name in names])
        )
    for name in _TEXT_VARIABLES:
        columns[name] = _read_strings(variables[name], fix_indices) if name in variables else ""
    fixes = pd.DataFrame(columns, index=np.arange(1, len(storm) + 1)).rename(columns={"sid": "storm_id"})
    return fixes.assign(storm=storm, time=_decode_times(time_values[fix_indices], variables["time"]))


def _read_floats(variable: Any) -> Floats:
    return np.asarray(np.ma.filled(variable[:].astype(float), np.nan))


def _read_strings(variable: Any, fix_indices: tuple[Ints, ...]) -> np.ndarray:
    """Return each fix's value of the text `variable`, which is stored per storm or per fix."""
    variable.set_auto_chartostring(False)
    characters = np.ascontiguousarray(np.ma.filled(variable[:], b""))
    strings = characters.view(f"S{characters.shape[-1]}")[..., 0]
    unique_values, codes = np.unique(strings[fix_indices[: strings.ndim]], return_inverse=True)
    return np.char.decode(unique_values, errors="replace").astype(object)[codes]


def _decode_times(time_values: Floats, variable: Any) -> Times:
    from netCDF4 import num2date

    unique_values, codes = np.unique(time_values, return_inverse=True)
    calendar = getattr(variable, "calendar", "standard")
    dates = num2date(unique_values, variable.units, calendar, False, only_use_python_datetimes=True)
    return np.asarray(pd.DatetimeIndex(dates).round("min"), dtype="datetime64[s]")[codes]
