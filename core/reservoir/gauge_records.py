"""Gauge records from uploaded files. No user-supplied path is ever opened."""

import glob
import re
import tempfile
from collections.abc import Hashable, Mapping
from fnmatch import fnmatch
from functools import lru_cache
from itertools import chain
from pathlib import Path, PureWindowsPath

import pandas as pd

from ..arrays import Floats, Times
from ..errors import InputError, MissingRecordsError
from ..io.gauges.site_records import find_gauge_files, load_records
from ..io.tables.report import ParseReport
from ..paths import get_data_directory
from ..records.passages import SCORING_MASK, Passage, build_passage
from ..records.site import GaugeSource, Records, Site
from ..tracks.track import Track
from .description import ReservoirDescription
from .reservoir import BUNDLED_RESERVOIR_KEY, Reservoir

_MAX_FILE_NAME_LENGTH = 80  # characters, of up to 3 bytes each; the limit is 255 bytes


def sanitize_file_name(file_name: str) -> str:
    """Return `file_name` truncated, with path separators and non-portable characters replaced."""
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.|[. ]$', "_", file_name[-_MAX_FILE_NAME_LENGTH:]) or "_"


def build_file_pattern(file_name: str) -> str:
    """Return the `GaugeSource.files` glob that matches only the upload `file_name`."""
    return glob.escape(sanitize_file_name(file_name))


def find_gauge_source(description: ReservoirDescription, file_name: str) -> GaugeSource | None:
    """Return the first gauge source whose pattern matches `file_name`, ignoring directories; else None."""
    sources = (
        source
        for source in description.gauges
        if fnmatch(sanitize_file_name(file_name), PureWindowsPath(source.files).name)
    )
    return next(sources, None)


def parse_uploaded_records(site: Site, files: Mapping[str, bytes]) -> tuple[Records, dict[str, ParseReport]]:
    """Parse `files` (bytes by name) into records, and a parse report for each file.

    The patterns in `site.gauges` must be exactly the `build_file_pattern` of each name in `files`.
    """
    assert {source.files for source in site.gauges} == set(map(build_file_pattern, files))
    reports: dict[str, ParseReport] = {}
    with tempfile.TemporaryDirectory() as directory:
        for name, data in files.items():
            Path(directory, sanitize_file_name(name)).write_bytes(data)
        records = load_records(
            site, [Path(directory)], lambda file, report: reports.update({file.name: report})
        )
    return records, reports


def load_reservoir_records(reservoir: Reservoir) -> Records:
    """Load the gauge records of `reservoir`, cached until a file is added, removed or modified.

    Raises `MissingRecordsError` if the bundled reservoir's records have not been downloaded, and `InputError`
    if another reservoir's files are missing.
    """
    directories = (
        *([Path(reservoir.records_directory)] if reservoir.records_directory else []),
        get_data_directory(),
    )
    files = [find_gauge_files(source, list(directories)) for source in reservoir.model.site.gauges]
    if not all(files):
        if reservoir.key == BUNDLED_RESERVOIR_KEY and not reservoir.records_directory:
            raise MissingRecordsError(BUNDLED_RESERVOIR_KEY)
        raise InputError(
            "The gauge files of {reservoir} are no longer where they were when it was fitted.",
            reservoir=reservoir.name,
        )
    file_versions = tuple((file, file.stat().st_mtime_ns) for file in chain(*files))
    return _load_records_cached(reservoir, directories, file_versions)


def load_measured_passage(reservoir: Reservoir, track: Track) -> Passage | None:
    """Load the measurements during the passage of `track`; None if the storm is not in the records."""
    record = reservoir.model.find_record(track)
    return (
        None
        if record is None
        else build_passage(record.track, reservoir.model.site, load_reservoir_records(reservoir))
    )


def load_measured_floods(reservoir: Reservoir) -> dict[str, Floats]:
    """Load the inflow in the scored hours of each hindcast flood, by storm id; empty without records."""
    try:
        records, model = load_reservoir_records(reservoir), reservoir.model
    except InputError:
        return {}
    tracks = (model.recorded[storm_id].track for storm_id in reservoir.skill.hindcasts)
    return {
        track.storm_id: build_passage(track, model.site, records).inflow_cms[SCORING_MASK] for track in tracks
    }


def load_operator_release_cms(reservoir: Reservoir, times: Times) -> pd.Series | None:
    """Load the operators' release at `times`: hourly, else daily means at midday, else None."""
    records = load_reservoir_records(reservoir)
    daily = records.daily["release_cms"].shift(12, freq="h")
    candidates = (series.reindex(times) for series in (records.hourly["release_cms"], daily))
    return next((series for series in candidates if series.notna().any()), None)


@lru_cache(maxsize=4)
def _load_records_cached(
    reservoir: Reservoir, directories: tuple[Path, ...], _file_versions: Hashable
) -> Records:
    return load_records(reservoir.model.site, list(directories))
