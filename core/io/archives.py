"""Track archives: the named ones, a custom one, and the IBTrACS seasons added after the bundled ones."""

import io
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..language import Message
from ..paths import get_data_directory
from ..tracks.archive import Archive, normalize_storm_name
from ..tracks.embedded import load_embedded_archive
from ..tracks.merging import is_same_storm
from ..tracks.table import build_full_fix_table, build_tracks_from_table
from ..tracks.track import Track
from .datasets import require_complete_dataset

IBTRACS_FILE = "ibtracs.WP.list.v04r01.csv"
IBTRACS_URL = (
    "https://www.ncei.noaa.gov/data/international-best-track-archive-for-climate-stewardship-ibtracs"
    f"/v04r01/access/csv/{IBTRACS_FILE}"
)
SEASONS_FORMAT = 1
WEST_PACIFIC_LONS = (100, 180)

ARCHIVE_KEYS = ("embedded", "cma", "jma")
CUSTOM_ARCHIVE_KEY = "own"
_FILE_PATTERNS = {"cma": "cma/CH*BST.txt", "jma": "jma/bst_all.zip"}


def load_archive(key: str = "embedded") -> Archive:
    """Load the track archive named `key`: "embedded", "cma" or "jma".

    The embedded archive includes any newer seasons stored in the data directory. Raises `InputError` for an
    unknown `key`, and `MissingRecordsError` if the agency's files are missing or altered.
    """
    if key == "embedded":
        return load_extended_archive()
    if key not in _FILE_PATTERNS:
        raise InputError(
            "Unknown archive '{key}'. Choose one of: {keys}.", key=key, keys=", ".join(ARCHIVE_KEYS)
        )
    require_complete_dataset(key)
    files = sorted(get_data_directory().glob(_FILE_PATTERNS[key]))
    return _load_agency_archive(key, tuple((file, file.stat().st_mtime_ns) for file in files))


def build_custom_archive(tracks: Sequence[Track], credit: str) -> Archive:
    """Build an archive from the observed fixes of `tracks`. Forecast fixes cannot serve as analogs."""
    observed = [
        track.get_history() if track.is_forecast[-1] else track
        for track in tracks
        if not track.is_forecast[0]
    ]
    if not observed:
        raise InputError("The file has only forecast fixes. An archive needs observed ones.")
    return Archive(CUSTOM_ARCHIVE_KEY, credit, _add_chinese_names(observed))


def get_seasons_path() -> Path:
    """Return the path of the Parquet file that stores the added seasons."""
    return get_data_directory() / "ibtracs" / "newer-seasons.parquet"


def load_extended_archive() -> Archive:
    """Load the bundled storms, followed by those added to the data directory."""
    try:
        mtime_ns = get_seasons_path().stat().st_mtime_ns
    except OSError:
        return load_embedded_archive()
    return _load_stored_archive(get_seasons_path(), mtime_ns)


def parse_newer_storms(ibtracs_file: bytes) -> list[Track]:
    """Parse the west Pacific storms of `ibtracs_file` that began after the bundled ones, at 6 h steps."""
    from .tracks.formats.ibtracs import IBTRACS_SOURCE
    from .tracks.reader import read_tracks

    tracks, bundled = read_tracks(ibtracs_file).tracks, load_embedded_archive()
    if any(track.source != IBTRACS_SOURCE for track in tracks):
        raise InputError(
            "This is not an IBTrACS file. Use NOAA's {file}, or its netCDF form.", file=IBTRACS_FILE
        )
    last_start = bundled.start_times.max()
    latest_tracks = [track for track in bundled.tracks if track.time[-1] >= last_start]
    chinese_names = {
        track.name.casefold(): track.name_zh for track in bundled.tracks if track.name and track.name_zh
    }
    newer_tracks = (track.select_synoptic_fixes() for track in tracks if track.time[0] > last_start)
    storms = [
        replace(track, name_zh=chinese_names.get(track.name.casefold(), ""))
        for track in newer_tracks
        if len(track) > 1 and _is_in_west_pacific(track) and not _has_matching_track(track, latest_tracks)
    ]
    if not storms:
        raise InputError(
            "The file has no west Pacific storm after those of {season}, which the archive has already.",
            season=int(bundled.seasons.max()),
        )
    return storms


def merge_newer_storms(archive: Archive, storms: Sequence[Track]) -> Archive:
    """Return `archive` with `storms` added. Each replaces its earlier version, as NOAA revises tracks."""
    bundled = load_embedded_archive().tracks
    retained = [track for track in archive.tracks[len(bundled) :] if not _has_matching_track(track, storms)]
    added = sorted([*retained, *storms], key=lambda track: track.time[0])
    credit = f"NOAA IBTrACS {bundled[0].season}-{added[-1].season}"
    return Archive(archive.key, credit, (*bundled, *(replace(track, source=credit) for track in added)))


def save_seasons(storms: Sequence[Track]) -> Archive:
    """Save `storms` to the data directory, for all of its users, and return the extended archive."""
    from .downloads import write_atomically

    archive = merge_newer_storms(load_extended_archive(), storms)
    table = build_full_fix_table(archive.tracks[len(load_embedded_archive()) :])
    table.attrs["format"] = SEASONS_FORMAT
    write_atomically(get_seasons_path(), table.to_parquet())
    return archive


def download_ibtracs(notify: Callable[[Message], object]) -> bytes:
    """Download NOAA's current IBTrACS file. It changes every few days, so no hash is pinned."""
    from .downloads import FetchError, download_file, resolve_download_url
    from .tables.files import read_file_bytes

    with tempfile.TemporaryDirectory() as directory:
        try:
            download_file(
                resolve_download_url(f"ibtracs/{IBTRACS_FILE}", IBTRACS_URL),
                Path(directory, IBTRACS_FILE),
                None,
                notify,
            )
        except FetchError as error:
            raise InputError(
                "Could not download {file}: {cause}. Try again, or save it from {address} and add it.",
                file=IBTRACS_FILE,
                cause=error.message,
                address=IBTRACS_URL,
            ) from None
        return read_file_bytes(Path(directory, IBTRACS_FILE))


@lru_cache(maxsize=1)
def _load_stored_archive(file: Path, _mtime_ns: int) -> Archive:
    try:
        table = pd.read_parquet(io.BytesIO(file.read_bytes()))
        if table.attrs["format"] == SEASONS_FORMAT:
            return merge_newer_storms(load_embedded_archive(), build_tracks_from_table(table))
    except (OSError, ValueError, KeyError):
        pass
    raise InputError(
        "{file} is damaged, or is from a newer version. Delete it, and add the seasons again.", file=file
    )


def _is_in_west_pacific(track: Track) -> bool:
    west, east = WEST_PACIFIC_LONS
    return bool(((track.lat > 0) & (track.lon >= west) & (track.lon <= east)).any())


def _has_matching_track(track: Track, others: Sequence[Track]) -> bool:
    overlapping = (
        other for other in others if other.time[0] <= track.time[-1] and other.time[-1] >= track.time[0]
    )
    return any(other.storm_id == track.storm_id or is_same_storm(track, other) for other in overlapping)


@lru_cache(maxsize=4)
def _load_agency_archive(key: str, files: tuple[tuple[Path, int], ...]) -> Archive:
    """Parse `files`, given as (path, mtime in ns) so that a modified file invalidates the cache."""
    from .tables.files import read_file_bytes
    from .tracks.reader import read_tracks

    tracks = read_tracks(b"\n".join(read_file_bytes(file) for file, _ in files)).tracks
    seasons = [track.season for track in tracks]
    return Archive(key, f"{tracks[0].source} {min(seasons)}-{max(seasons)}", _add_chinese_names(tracks))


def _add_chinese_names(tracks: Sequence[Track]) -> tuple[Track, ...]:
    """Fill each missing `name_zh` from the embedded storm with the same name and season."""
    chinese_names = {
        (normalize_storm_name(track.name), track.season): track.name_zh
        for track in load_embedded_archive().tracks
        if track.name
    }

    def add_chinese_name(track: Track) -> Track:
        name_zh = chinese_names.get((normalize_storm_name(track.name), track.season))
        return replace(track, name_zh=name_zh) if name_zh else track

    return tuple(track if track.name_zh else add_chinese_name(track) for track in tracks)
