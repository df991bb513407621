"""Parse CWA's rain grids from JSON files, or from zip files of them."""

import json
import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from ...arrays import DAY, HOUR, Floats
from ...errors import InputError
from ...language import Message
from ...records.quality.limits import MAX_HOURLY_RAIN_MM
from ...times import TAIWAN_DISPLAY_ZONE, parse_utc_time
from ..tables.files import MB, decode_text, is_json, is_zip, iter_zip_members, open_zip
from ..tables.report import ParseReport, quote_list, quote_text

# From each file's `ContentDescription`: rows run from south to north, and their values from west to east. The
# bounds are those of the first and last grid points, in degrees on the datum TWD67.
GRID_SIZE = 130
GRID_LAT_BOUNDS, GRID_LON_BOUNDS = (20.8, 26.65), (117.56, 123.91)
MAX_GRID_FILE_BYTES = 2 * MB  # A real file has 0.23 MB.
MAX_GRID_COUNT = 400  # 12 days of issues
MAX_GRID_LEAD = 4 * DAY  # from the issue time to the end of a period; CWA's last grid ends after 51 h
MAX_ISSUE_AGE_H = 18  # CWA issues every 6 h during a land warning, and publishes about 3.5 h later.

_STATED_BOUND_PATTERN = re.compile(r"(?:北緯|東經)(\d+(?:\.\d+)?)")


@dataclass(frozen=True, eq=False)
class RainGrid:
    """The rain from `start` to `end`, as forecast at `issue_time`. Times are UTC.

    `rain_mm` is (south to north, west to east), with NaN where a value is missing.
    """

    issue_time: np.datetime64
    start: np.datetime64
    end: np.datetime64
    rain_mm: Floats


@dataclass(frozen=True, eq=False)
class RainGridParseResult:
    """One or more `grids`, of any issues. `report` names the files that were skipped."""

    grids: list[RainGrid]
    report: ParseReport = field(default_factory=ParseReport)


def has_rain_grids(data: bytes) -> bool:
    """Return whether `data` resembles a rain grid, or is a zip file that contains one."""
    if not is_zip(data):
        return _is_rain_grid(data)
    try:
        with open_zip(data) as zip_file:  # A workbook's large members are not unzipped.
            members = (member for member in zip_file.infolist() if member.file_size <= MAX_GRID_FILE_BYTES)
            return any(_is_rain_grid(zip_file.read(member)) for member in members)
    except InputError:
        return False


def reject_rain_grids(data: bytes) -> None:
    """Raise `InputError` if `data`, which was given as readings, has rain grids."""
    if has_rain_grids(data):
        raise InputError(
            "The file holds CWA's rain grids, which are a forecast and not readings. Give it as the rain "
            "forecast."
        )


def read_rain_grids(data: bytes) -> RainGridParseResult:
    """Parse `data`, for which `has_rain_grids` is true. Raise `InputError` if it has no valid grid."""
    if not is_zip(data):
        return RainGridParseResult([parse_rain_grid(data)])
    result, other_names = RainGridParseResult([]), []
    for name, member in iter_zip_members(data):
        if not _is_rain_grid(member):
            other_names.append(name)
            continue
        try:
            result.grids.append(parse_rain_grid(member))
        except InputError as error:
            result.report.with_part(name).add_repair(error.message)
        if len(result.grids) > MAX_GRID_COUNT:
            raise InputError("There are over {limit} rain grids. Give the newest.", limit=MAX_GRID_COUNT)
    if not result.grids:
        raise InputError("No rain grid can be read. {reason}", reason=next(iter(result.report.repairs), ""))
    if other_names:
        result.report.add_repair(
            Message(
                "Files not used, because they are not rain grids: {names}.", names=quote_list(other_names)
            )
        )
    return result


def parse_rain_grid(data: bytes) -> RainGrid:
    """Parse one JSON file of dataset F-C0041. Raise `InputError` if it is invalid or has another geometry.

    CWA states no marker for missing values. One that is negative, empty or above `MAX_HOURLY_RAIN_MM` per
    hour is taken as missing.
    """
    fields = _parse_text_fields(data)
    if (status := fields.get("status", "Actual")).lower() != "actual":
        raise InputError(
            "The rain grid is not an actual forecast: its status is {status}.", status=quote_text(status)
        )
    stated_bounds = tuple(map(float, _STATED_BOUND_PATTERN.findall(fields.get("contentdescription", ""))))
    if stated_bounds not in ((), (*GRID_LAT_BOUNDS, *GRID_LON_BOUNDS)):
        raise InputError("The rain grid describes other latitudes or longitudes than those of F-C0041.")
    issue_time, start, end = (_parse_time(fields, name) for name in ("IssueTime", "StartTime", "EndTime"))
    if not (start + HOUR <= end <= start + DAY and issue_time - DAY < end <= issue_time + MAX_GRID_LEAD):
        raise InputError(
            "The times of the rain grid are inconsistent: it was issued at {issued}, for {start} to {end}.",
            issued=quote_text(fields["issuetime"]),
            start=quote_text(fields["starttime"]),
            end=quote_text(fields["endtime"]),
        )
    rain_mm = _parse_values(fields.get("contenttext", ""))
    is_valid = (rain_mm >= 0) & (rain_mm <= MAX_HOURLY_RAIN_MM * ((end - start) / HOUR))
    return RainGrid(issue_time, start, end, np.where(is_valid, rain_mm, np.nan))


def _is_rain_grid(data: bytes) -> bool:
    if len(data) > MAX_GRID_FILE_BYTES:
        return False
    ascii_data = data.replace(b"\0", b"").lower()  # UTF-16 pads ASCII with null bytes.
    return b"contenttext" in ascii_data and b"datasetinfo" in ascii_data


def _parse_text_fields(data: bytes) -> dict[str, str]:
    """Return every string of the JSON document `data` by its lower-case key, whatever its depth."""
    fields: dict[str, str] = {}

    def collect_fields(json_object: dict[str, Any]) -> None:
        fields.update(
            (key.lower(), value.strip()) for key, value in json_object.items() if isinstance(value, str)
        )

    text = decode_text(data, None, ParseReport())
    if not is_json(text):
        raise InputError("The rain grid is not JSON. Download it again in that format.")
    try:
        json.loads(text, object_hook=collect_fields)
    except (ValueError, RecursionError):
        raise InputError("The rain grid is damaged or cut off. Download it again.") from None
    return fields


def _parse_time(fields: dict[str, str], name: str) -> np.datetime64:
    """Return the field `name` in UTC. A time without an offset is Taiwan time."""
    try:
        time = datetime.fromisoformat(fields[name.lower()])
    except (KeyError, ValueError):
        raise InputError("The rain grid has no valid {field}.", field=name) from None
    return parse_utc_time(time) if time.tzinfo else TAIWAN_DISPLAY_ZONE.to_utc(time)


def _parse_values(text: str) -> Floats:
    """Return the comma-separated values as (`GRID_SIZE`, `GRID_SIZE`). Rows may be on separate lines."""
    lines = (line.strip().removesuffix(",") for line in text.strip().splitlines())
    cells = [cell.strip() or "nan" for line in lines if line for cell in line.split(",")]
    if len(cells) != GRID_SIZE**2:
        raise InputError(
            "The rain grid has {count:,} values, but those of F-C0041 have {expected:,}.",
            count=len(cells),
            expected=GRID_SIZE**2,
        )
    try:
        return np.array(cells, dtype=float).reshape(GRID_SIZE, GRID_SIZE)
    except ValueError:
        raise InputError("The rain grid has a value that is not a number. Download it again.") from None
