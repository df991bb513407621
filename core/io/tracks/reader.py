"""Detection of a track file's format from its content, and dispatch to its reader."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from ...errors import InputError, NoStormError
from ...language import Message
from ...tracks.track import Track
from ..tables.delimited import get_head_lines, parse_delimited_table
from ..tables.files import MB, check_file_size, decode_text, is_json, is_zip, iter_zip_members
from ..tables.options import AmbiguousInputError
from ..tables.reader import read_tables
from ..tables.report import ParseReport
from ..tables.table import Table
from ..tables.workbook import is_workbook
from .cleaning import clean_tracks
from .formats import atcf, cma, cwa, geojson, hko, ibtracs, jma, kml, netcdf, zhejiang
from .formats.json_records import build_record_table, flatten_json_records
from .formats.tabular import parse_tabular_fixes
from .options import TRACK_ROLES, TrackOptions

# Line-based formats: a predicate on the file's first lines, and the parser.
LINE_FORMATS = (
    (cma.is_cma, cma.parse_cma_fixes),
    (jma.is_jma, jma.parse_jma_fixes),
    (atcf.is_atcf, atcf.parse_atcf_fixes),
)
# In a file up to this size, any column may mark the forecast rows. Larger files are archives, whose unused
# columns would multiply the time and memory.
MAX_ALL_COLUMNS_BYTES = 5 * MB
ICON_SUFFIXES = (".png", ".gif", ".jpg")
USER_FILE_SOURCE = Message("your file")
TRACK_TEMPLATE = """name,time,lat,lon,pressure_hpa,wind_ms,kind,radius70_km
Example,2030-08-05T00:00Z,19.0,133.0,965,35,observed,
Example,2030-08-05T06:00Z,19.4,131.8,960,38,observed,
Example,2030-08-05T12:00Z,19.9,130.6,955,40,observed,
Example,2030-08-05T18:00Z,20.4,129.4,950,43,observed,
Example,2030-08-06T00:00Z,20.9,128.2,945,45,observed,
Example,2030-08-07T00:00Z,23.0,123.6,940,48,forecast,90
Example,2030-08-08T00:00Z,25.0,119.6,975,30,forecast,150
"""


@dataclass(frozen=True, eq=False)
class TrackParseResult:
    """The tracks of a file (at least one, with unique ids), and the report on how it was parsed."""

    tracks: list[Track]
    report: ParseReport


def read_tracks(data: bytes, options: TrackOptions = TrackOptions()) -> TrackParseResult:  # noqa: B008
    """Parse the track file or zip archive `data`, in any supported format. Raise `InputError` if invalid."""
    check_file_size(len(data))
    if is_zip(data) and not is_workbook(data):
        return read_track_files(_iter_track_members(data), options)
    report = ParseReport()
    return build_track_parse_result(_parse_file(data, options, report), report)


def read_track_files(files: Iterable[tuple[str, bytes]], options: TrackOptions) -> TrackParseResult:
    """Parse the (name, content) pairs of `files` as one input.

    An unreadable file is reported and skipped, unless all are unreadable. `AmbiguousInputError` always
    propagates.
    """
    report, parts, failures, name_counts = ParseReport(), [], [], Counter[str]()
    for name, data in files:
        name_counts[name] += 1
        file_report = ParseReport(part=name if name_counts[name] == 1 else f"{name} ({name_counts[name]})")
        try:
            parts += _parse_file(data, options, file_report)
        except AmbiguousInputError:
            raise
        except InputError as error:
            failures.append(InputError("{file}: {cause}", file=name, cause=error))
            report.with_part(name).add_repair(Message("not read. {cause}", cause=error.message))
        else:
            report.merge(file_report)
    if not parts:
        raise failures[0] if failures else InputError("The zip file is empty. Choose another file.")
    return build_track_parse_result(parts, report)


def build_track_parse_result(parts: list[pd.DataFrame], report: ParseReport) -> TrackParseResult:
    """Clean the readers' tables `parts` into tracks, and add the storm and bulletin counts to `report`."""
    tracks = clean_tracks(
        [part if "source" in part else part.assign(source=USER_FILE_SOURCE.template) for part in parts],
        report,
    )
    fix_count, forecast_count = sum(map(len, tracks)), sum(int(track.is_forecast.sum()) for track in tracks)
    counts = {"storms": len(tracks), "count": fix_count}
    report.add_fact(
        Message("Storms"),
        Message("{storms:,}, with {count:,} fixes ({forecast:,} forecast)", forecast=forecast_count, **counts)
        if forecast_count
        else Message("{storms:,}, with {count:,} fixes", **counts),
    )
    sources = Counter(
        (bulletin.agency, bulletin.is_official) for track in tracks for bulletin in track.bulletins
    )
    for (agency, is_official), bulletin_count in sources.most_common():
        report.add_fact(
            Message("Bulletins") if is_official else Message("Model forecasts"),
            Message(
                "{count:,} ({agency})", count=bulletin_count, agency=agency or Message("no agency named")
            ),
        )
    return TrackParseResult(tracks, report)


def _iter_track_members(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield the members of the zip `data` except icons. A KMZ file is a zip of one KML file and its icons."""
    return (
        (name, content)
        for name, content in iter_zip_members(data)
        if not name.lower().endswith(ICON_SUFFIXES)
    )


def _parse_file(data: bytes, options: TrackOptions, report: ParseReport) -> list[pd.DataFrame]:
    """Detect the format of `data`, and return its tables of fixes: one, or one per sheet of a workbook."""
    if netcdf.is_netcdf(data):
        return [netcdf.parse_netcdf_fixes(data, report).assign(part=report.part)]
    if is_zip(data) and not is_workbook(data):
        kml_members = [content for name, content in iter_zip_members(data) if name.lower().endswith(".kml")]
        if not kml_members:
            raise InputError("This is a zip file within a zip file. Unzip it first.")
        data = kml_members[0]
    vocabulary = replace(options.build_vocabulary(), reads_all_columns=len(data) <= MAX_ALL_COLUMNS_BYTES)
    if is_workbook(data):
        tables = read_tables(data, vocabulary, options, report)
        return [_parse_table(table, options) for table in tables]
    text = decode_text(data, options.encoding, report)
    if jsonp_match := re.match(r"\s*[\w$.]+\((?=[\[{])", text):  # The typhoon sites serve JSONP.
        text = text[jsonp_match.end() :].rstrip(");\n ")
    if is_json(text):
        return [_parse_json(text, options, report).assign(part=report.part)]
    if kml.is_markup(text):
        return [kml.parse_kml_fixes(text, options, report).assign(part=report.part)]
    leading_lines = get_head_lines(text)
    if _has_only_comments(text):
        raise NoStormError("The file lists no storm: it has only comment lines.")
    for is_format, parse_fixes in LINE_FORMATS:
        if is_format(leading_lines):
            return [parse_fixes(text, report).assign(part=report.part)]
    return [_parse_table(parse_delimited_table(text, vocabulary, report), options)]


def _has_only_comments(text: str) -> bool:
    return atcf.is_comment(text) and all(map(atcf.is_comment, filter(str.strip, text.split("\n"))))


def _parse_table(table: Table, options: TrackOptions) -> pd.DataFrame:
    if ibtracs.is_ibtracs(table):
        return ibtracs.parse_ibtracs_fixes(table, options).assign(part=table.report.part)
    if hko.is_hko(table):
        return hko.parse_hko_fixes(table, options).assign(part=table.report.part)
    table.report.add_fact(Message("Format"), Message("table"))
    fixes = parse_tabular_fixes(table, options)
    table.report_unused_columns(TRACK_ROLES)
    return fixes.assign(part=table.report.part)


def _parse_json(text: str, options: TrackOptions, report: ParseReport) -> pd.DataFrame:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError("The JSON is damaged ({cause}). Download or export it again.", cause=error) from None
    if (storms := cwa.extract_cwa_storms(document)) is not None:
        return cwa.parse_cwa_fixes(storms, report)
    if storms := zhejiang.extract_zhejiang_storms(document):
        return zhejiang.parse_zhejiang_fixes(storms, report)
    if geojson.is_geojson(document):
        return geojson.parse_geojson_fixes(document, options, report)
    table = build_record_table(flatten_json_records(document), options, report)
    if isinstance(document, dict) and not table.roles.keys() & {"lat", "lon"}:
        raise InputError(
            "This JSON has no fixes in a supported format. Use CWA's W-C0034-005, the Zhejiang or Wenzhou "
            "site's JSON, GeoJSON, a list of fixes, or a CSV."
        )
    return _parse_table(table, options)
