"""The STORM argument and its options, and the tracks and the archive that they select."""

import argparse
from pathlib import Path

from ...errors import InputError
from ...io.api import is_file_path
from ...io.archives import ARCHIVE_KEYS, build_custom_archive, load_archive
from ...io.tables.files import read_file_bytes
from ...io.tracks.options import TrackOptions
from ...language import tr
from ...tracks.archive import Archive, format_storm_list
from ...tracks.track import Track
from ...workspace.log.event_file import is_event_path, open_event
from ..output import print_parse_report
from .parsing import add_track_options, get_table_options


def add_storm_arguments(parser: argparse.ArgumentParser) -> None:
    """Add STORM, `--storm`, `--archive` and the options for parsing a track file."""
    parser.add_argument("source", metavar="STORM", help="a file, an archive id, or a name and year")
    parser.add_argument("--storm", metavar="NAME|ID", help="which storm, in a file that has several")
    parser.add_argument(
        "--archive", default="embedded", help="embedded (the default), cma, jma or a track file"
    )
    group = add_track_options(parser)
    group.add_argument(
        "--wind-period-min", type=int, choices=(1, 2, 3, 10), help="the winds' averaging period"
    )


def load_selected_archive(args: argparse.Namespace) -> Archive:
    """Return the archive that `--archive` names. A track file is parsed once, and cached in `args`."""
    if args.archive in ARCHIVE_KEYS or not is_file_path(args.archive):
        return load_archive(args.archive)
    if "custom_archive" not in args:
        args.custom_archive = build_custom_archive(
            _read_track_file(args.archive, TrackOptions()), Path(args.archive).name
        )
    archive: Archive = args.custom_archive
    return archive


def load_selected_tracks(args: argparse.Namespace) -> list[Track]:
    """Return every storm that `args` selects. A file may hold several."""
    if not is_file_path(args.source):
        return [load_selected_archive(args).find(args.source)]
    if is_event_path(Path(args.source)):
        return [open_event(args.source).storm]
    tracks = _read_track_file(args.source, TrackOptions(**get_table_options(args, TrackOptions)))
    return [Archive("", Path(args.source).name, tuple(tracks)).find(args.storm)] if args.storm else tracks


def load_selected_track(args: argparse.Namespace) -> Track:
    """Return the storm that `args` selects. Raise `InputError` if there are several."""
    tracks = load_selected_tracks(args)
    if len(tracks) > 1:
        raise InputError(
            "The file has {count:,} storms: {storms}. Choose one with --storm NAME or --storm ID.",
            count=len(tracks),
            storms=format_storm_list(tracks),
        )
    return tracks[0]


def _read_track_file(path: str, options: TrackOptions) -> list[Track]:
    from ...io.tracks.reader import read_tracks  # An archive's storm does not need the track readers.

    parse_result = read_tracks(read_file_bytes(Path(path)), options)
    print_parse_report(parse_result.report, tr("Read {file}", file=Path(path).name))
    return parse_result.tracks
