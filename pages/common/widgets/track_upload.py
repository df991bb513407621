"""Track file upload, with its parse report and the controls that correct its read options."""

import streamlit as st

from core.errors import InputError
from core.io.archives import build_custom_archive
from core.io.tracks.inference import WIND_UNITS
from core.io.tracks.options import TrackOptions
from core.io.tracks.reader import TRACK_TEMPLATE, read_tracks
from core.language import Message, tr
from core.reporting.names import format_storm_name
from core.tracks.archive import Archive
from core.tracks.track import Track
from pages.common.state import link, session, storms
from pages.common.state.client import load_item, save_item
from pages.common.state.registry import MAX_KEY_LENGTH
from pages.common.state.uploads import (
    ARCHIVE_UPLOAD_KEY,
    LAST_UPLOAD_ITEM,
    OPTION_LABELS,
    STORM_UPLOAD_KEY,
    Upload,
    set_stored_upload,
)
from pages.common.widgets.text import escape_markdown
from pages.common.widgets.upload_form import (
    UploadForm,
    needs_options_panel,
    show_input_error,
    show_options_panel,
    show_parse_report,
    show_table_options,
    show_upload_form,
)

FORMATS_HELP = Message(
    "CSV, TSV or Excel with a time, latitude and longitude; CWA's JSON, KML or KMZ; the best tracks of CMA, "
    "JMA, HKO or IBTrACS; ATCF decks; Weather Lab's CSV; the Zhejiang or Wenzhou site's JSON; GeoJSON; "
    "or a zip file of these."
)
_COLUMN_LABELS = {
    "time": Message("Time"),
    "lat": Message("Latitude"),
    "lon": Message("Longitude"),
    "pressure": Message("Pressure"),
    "wind": Message("Wind"),
    "name": Message("Name"),
    "storm_id": Message("Storm id"),
}


def show_track_upload(label: str, storage_key: str) -> list[Track] | None:
    """Draw a track uploader. Returns the parsed tracks, or None if there is no valid file."""
    form = show_upload_form(label, storage_key, str(FORMATS_HELP), TRACK_TEMPLATE)
    return _show_parse_result(form) if form else None


def show_storm_upload() -> None:
    """Draw the track uploader that selects a storm, or the analog archive, from a file."""
    if file_name := link.get_pending_file_name():
        st.caption(
            escape_markdown(
                tr("Upload {name} to open the link with its settings.", name=file_name[:MAX_KEY_LENGTH])
            )
        )
    form = show_upload_form(tr("A track file"), STORM_UPLOAD_KEY, str(FORMATS_HELP), TRACK_TEMPLATE)
    selector_container = st.container()
    if form and (tracks := _show_parse_result(form)):
        with selector_container:
            show_track_selector(tracks, form.upload)
            if len(tracks) > 1 and st.button(tr("Use these storms as the analog archive")):
                set_stored_upload(ARCHIVE_UPLOAD_KEY, form.upload)
                select_analog_archive(tracks, form.upload.name)


def show_track_selector(tracks: list[Track], upload: Upload) -> None:
    """Select the only one of `tracks`, or the one that the user chooses.

    A track is selected automatically only once, so that the sidebar can then select another storm.
    """
    track: Track | None = tracks[0]
    if len(tracks) > 1:
        by_id = {candidate.storm_id: candidate for candidate in tracks}
        captions = {
            listed_track.storm_id: caption
            for caption, listed_track in Archive("", "", tuple(tracks)).by_caption.items()
        }
        selected_id = st.selectbox(
            tr("Which of the {count:,} storms?", count=len(tracks)),
            list(by_id),
            index=None,
            format_func=lambda storm_id: captions[storm_id],
            placeholder=tr("Choose a storm"),
            key=f"{upload.file_id}-storm",
            persist_state="session",
        )
        track = by_id.get(selected_id or "")
    if track is None:
        return
    is_selected = session.get_scenario().storm.fingerprint == track.fingerprint
    is_new = load_item(LAST_UPLOAD_ITEM) != track.fingerprint.encode()
    if is_new or (not is_selected and st.button(tr("Follow this storm"), key=f"{upload.file_id}-follow")):
        try:
            storms.select_track(track, upload, len(tracks) > 1)
        except InputError as error:
            show_input_error(error)
            return
        save_item(LAST_UPLOAD_ITEM, track.fingerprint.encode())
    elif is_selected:
        st.success(
            tr("Every page now follows {storm}.", storm=escape_markdown(format_storm_name(track))),
            icon=":material/check_circle:",
        )


def select_analog_archive(tracks: list[Track], name: str) -> None:
    """Select `tracks`, from the file `name`, as the analog archive, or show why that fails."""
    try:
        session.select_archive(build_custom_archive(tracks, name))
    except InputError as error:
        show_input_error(error)
    else:
        st.toast(tr("Analogs now come from your file."))


def _show_parse_result(form: UploadForm) -> list[Track] | None:
    upload = form.upload
    options = TrackOptions(**upload.corrections)
    parse_result = form.get_or_parse("parse_result", options, lambda: read_tracks(upload.data, options))
    # A fixed container keeps the options panel open when the number of messages above it changes.
    with st.container():
        if isinstance(parse_result, InputError):
            show_input_error(parse_result, form)
        else:
            show_parse_report(parse_result.report, upload.name, form.storage_key)
    if isinstance(parse_result, InputError) or tr("Columns") in parse_result.report.format_facts():
        with show_options_panel(needs_options_panel(parse_result) or options != TrackOptions()):
            show_table_options(form, options, TrackOptions().build_vocabulary(), _COLUMN_LABELS)
            form.show_option_selector(
                str(OPTION_LABELS["wind_unit"]), "wind_unit", {unit: unit for unit in WIND_UNITS}
            )
            periods = {minutes: tr("{minutes:g}-minute mean", minutes=minutes) for minutes in (1, 2, 3, 10)}
            form.show_option_selector(tr("Wind period"), "wind_period_min", periods)
    return None if isinstance(parse_result, InputError) else parse_result.tracks
