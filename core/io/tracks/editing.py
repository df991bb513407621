"""Conversion between a track and the editable table of its fixes."""

from dataclasses import replace

import pandas as pd

from ...errors import InputError
from ...language import Message
from ...times import DisplayZone
from ...tracks.merging import get_bulletins, has_equal_fixes, select_current_bulletin
from ...tracks.table import build_track_export_table
from ...tracks.track import Track
from ..tables.editor_cells import format_number_cells, format_time_cells
from ..tables.report import ParseReport
from .formats.json_records import build_record_table
from .formats.tabular import parse_tabular_fixes
from .options import TrackOptions
from .reader import build_track_parse_result

MANUAL_ENTRY_SOURCE = Message("typed fixes")
EDITABLE_COLUMNS = ["time", "lat", "lon", "pressure_hpa", "wind_ms", "kind", "radius70_km", "gale_radius_km"]


def build_editable_fixes(track: Track, time_zone: DisplayZone) -> pd.DataFrame:
    """Return the fixes of `track` as text cells, with times in `time_zone` and rows numbered from 1."""
    table = build_track_export_table([track])[EDITABLE_COLUMNS].set_axis(pd.RangeIndex(1, len(track) + 1))
    numbers = {column: format_number_cells(table[column], 6) for column in table.select_dtypes("number")}
    return table.assign(time=format_time_cells(track.time, time_zone), **numbers)


def parse_edited_track(
    rows: pd.DataFrame, name: str, time_zone: DisplayZone, wind_period_min: int | None = None
) -> Track:
    """Parse the edited `rows`, whose times are in `time_zone`, into a track called `name`.

    Raise `InputError` for a row that a file reader would repair or drop, because the user can correct it.
    """
    rows = rows.replace("", None).dropna(how="all", subset=["time", "lat", "lon"])
    if rows.empty:
        raise InputError("The table has no fixes. Type a time, a latitude and a longitude in a row.")
    report = ParseReport()
    options = TrackOptions(time_zone=f"{time_zone.offset_h:+}", wind_period_min=wind_period_min)
    table = build_record_table(
        rows.astype(object).where(rows.notna(), None).to_dict("records"), options, report
    )
    table = replace(table, cells=table.cells.set_axis(rows.index))
    tracks = build_track_parse_result([parse_tabular_fixes(table, options)], report).tracks
    if row_repair := next((repair for repair in report.repairs if repair.rows), None):
        raise InputError("Correct the table first. See {issue}", issue=replace(row_repair, dropped=False))
    tracks[0].get_history()  # Raises InputError if all rows are forecasts.
    return replace(tracks[0], name=name.strip(), source=MANUAL_ENTRY_SOURCE.template)


def apply_track_edits(storm: Track, edited: Track) -> Track:
    """Return `storm` with the fixes of `edited`. Changed forecast rows replace their source bulletin."""
    bulletins = list(get_bulletins(storm))
    before, after = (track.take(track.is_forecast) for track in (storm, edited))
    corrected = replace(
        edited,
        storm_id=storm.storm_id,
        name_zh=storm.name_zh,
        number=storm.number,
        radius_agency=storm.radius_agency,
        ended_at=storm.ended_at if storm.ended_at == edited.time[-1] else None,
        bulletins=(),
    )
    if not has_equal_fixes(before, after):
        displayed_bulletin = (
            select_current_bulletin(replace(storm, bulletins=tuple(bulletins))) if len(before) else None
        )
        bulletins = [bulletin for bulletin in bulletins if bulletin is not displayed_bulletin]
        bulletins += get_bulletins(corrected, displayed_bulletin.agency if displayed_bulletin else "")
    return replace(corrected, bulletins=tuple(sorted(bulletins, key=lambda bulletin: bulletin.issue_time)))
