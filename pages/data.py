"""The Data page: the choice of track archive, and downloads of the optional data sets."""

from contextlib import suppress

import pandas as pd
import streamlit as st

from core.errors import InputError, MissingRecordsError
from core.io.archives import (
    ARCHIVE_KEYS,
    CUSTOM_ARCHIVE_KEY,
    IBTRACS_FILE,
    build_custom_archive,
    download_ibtracs,
    load_archive,
    merge_newer_storms,
    parse_newer_storms,
)
from core.io.datasets import (
    DATASETS,
    format_dataset_status,
    has_any_files,
    list_missing_files,
    load_source_files,
)
from core.io.downloads import add_pinned_files
from core.language import Message, tr
from core.paths import get_data_directory
from core.tracks.archive import Archive
from core.tracks.track import Track
from pages.common.private_api import release_files
from pages.common.state import session
from pages.common.state.client import get_user_store
from pages.common.state.storms import select_track
from pages.common.state.uploads import ARCHIVE_UPLOAD_KEY, get_stored_upload
from pages.common.widgets.dataset_downloads import show_dataset_download, show_download_task
from pages.common.widgets.files import show_csv_button, show_file_uploader
from pages.common.widgets.text import escape_markdown, show_method_expander, show_page_header
from pages.common.widgets.track_upload import select_analog_archive, show_track_upload
from pages.common.widgets.upload_form import show_input_error

EXTENDED_ARCHIVE_KEY = "newer"
ARCHIVE_NAMES = {
    "embedded": Message("Embedded"),
    EXTENDED_ARCHIVE_KEY: Message("Embedded, with newer seasons"),
    "cma": Message("CMA"),
    "jma": Message("JMA"),
    CUSTOM_ARCHIVE_KEY: Message("My own file"),
}
CARDS_PER_ROW = 3
MAX_LISTED_FILE_NAMES = 10


def get_active_archive_key() -> str:
    """Return the key in `ARCHIVE_NAMES` of the active archive.

    An archive extended with newer seasons has the same `key` as an uploaded one. The "newer_seasons" item of
    the user store distinguishes them.
    """
    archive = session.get_scenario().archive
    is_extended = (
        archive.key == CUSTOM_ARCHIVE_KEY and get_user_store().get("newer_seasons") == archive.credit.encode()
    )
    return EXTENDED_ARCHIVE_KEY if is_extended else archive.key


def show_archive_selector() -> None:
    """Show the archive options. The requested archive becomes active once its tracks are available."""
    active_key = get_active_archive_key()
    names = {key: str(name) for key, name in ARCHIVE_NAMES.items()}
    requested_key = st.radio(
        tr("Archive for the analog search"),
        names,
        index=list(names).index(active_key),
        format_func=names.__getitem__,
        horizontal=True,
    )
    if requested_key == CUSTOM_ARCHIVE_KEY:
        show_archive_upload(active_key)
    elif requested_key == EXTENDED_ARCHIVE_KEY:
        show_newer_season_controls()
    else:
        try:
            switch_archive(load_archive(requested_key))
        except MissingRecordsError:
            st.info(
                tr("These tracks are incomplete or damaged, so the archive has not changed.")
                if has_any_files(requested_key)
                else tr("These tracks are not downloaded yet, so the archive has not changed.")
            )
            show_dataset_download(requested_key, "archive")
        except InputError as error:
            show_input_error(error)


def show_archive_upload(active_key: str) -> None:
    """Show the archive uploader. Activate a new upload, or the default archive if the upload was removed."""
    tracks = show_track_upload(
        tr("A file of many storms. It is stored for this browser only."), ARCHIVE_UPLOAD_KEY
    )
    upload = get_stored_upload(ARCHIVE_UPLOAD_KEY)
    if tracks and (
        active_key != CUSTOM_ARCHIVE_KEY or st.session_state.get("archive_upload_in_use") != upload
    ):
        st.session_state["archive_upload_in_use"] = upload
        select_analog_archive(tracks, tr("your own file"))
    elif not tracks and active_key == CUSTOM_ARCHIVE_KEY:
        session.select_archive(load_archive())


def show_newer_season_controls() -> None:
    """Show the controls that download or upload an IBTrACS file with newer seasons."""
    st.markdown(
        tr(
            "NOAA's IBTrACS file adds the storms after {season}, for this browser only. The command "
            "`typhoonflow data seasons` adds them for every user.",
            season=int(load_archive().seasons.max()),
        )
    )
    storms = show_download_task(
        tr("Download NOAA's file"),
        tr("Over 100 MB. Only its newer storms are kept."),
        "ibtracs",
        lambda progress: parse_newer_storms(download_ibtracs(lambda status_text: progress(0, status_text))),
        "get-seasons",
    )
    if storms:
        add_seasons(storms)
        st.rerun()
    help_text = tr("{file}, or any other IBTrACS file as CSV or netCDF.", file=IBTRACS_FILE)
    show_file_uploader(
        tr("Or upload it"), "seasons", help_text, lambda _, data: add_seasons(parse_newer_storms(data))
    )


def add_seasons(storms: list[Track]) -> None:
    """Extend the archive with `storms` for this browser, and activate the result."""
    base_archive = (
        session.get_scenario().archive if get_active_archive_key() == EXTENDED_ARCHIVE_KEY else load_archive()
    )
    extended_archive = merge_newer_storms(base_archive, storms)
    session.select_archive(build_custom_archive(extended_archive.tracks, extended_archive.credit))
    get_user_store().put("newer_seasons", extended_archive.credit.encode())


def switch_archive(archive: Archive) -> None:
    """Activate `archive`. A storm selected from the previous agency's archive is reselected if present."""
    previous_scenario = session.get_scenario()
    storm, previous_archive = previous_scenario.storm, previous_scenario.archive
    if previous_archive is archive:
        return
    session.select_archive(archive)
    if (
        storm.name
        and previous_archive.key in ARCHIVE_KEYS
        and previous_archive.by_id.get(storm.storm_id) is storm
    ):
        with suppress(InputError):
            select_track(archive.find(f"{storm.name} {storm.season}"))


def get_badge_colour(key: str) -> str:
    """Return the status colour of the data set `key`: green if complete, orange if partial, else gray."""
    if not list_missing_files(key):
        return "green"
    return "orange" if has_any_files(key) else "gray"


def show_dataset(key: str) -> None:
    """Show the card of the data set `key`: its status, purpose, terms and download button."""
    dataset = DATASETS[key]
    with st.container(border=True, gap="xsmall", height="stretch"):
        st.markdown(f"**{dataset.title}** :{get_badge_colour(key)}-badge[{format_dataset_status(key)}]")
        st.markdown(str(dataset.use))
        st.caption(
            tr(
                "**Period:** {period}  \n**Owner:** {owner}  \n**Terms:** {terms}",
                period=dataset.period,
                owner=dataset.owner,
                terms=escape_markdown(str(dataset.terms)),
            )
        )
        show_dataset_download(key)


def show_manual_upload() -> None:
    """Show the form that adds record files downloaded on another machine, and the last upload's result."""
    st.markdown(
        tr(
            "Fetch the files on another machine, then add them here, one by one or zipped. Each is "
            "recognised by its hash, whatever its name. A data set is used once all its files are here."
        )
    )
    show_csv_button(
        tr("URLs and hashes"), "record sources", lambda: pd.DataFrame(map(vars, load_source_files()))
    )
    with st.form("manual_upload", clear_on_submit=True, border=False):
        files = st.file_uploader(tr("Record files"), accept_multiple_files=True)
        submitted = st.form_submit_button(tr("Add to the data directory"))
    if submitted and files:
        try:
            named_files = ((file.name, file.getvalue()) for file in files)
            st.session_state["added_files"] = add_pinned_files(named_files, complete_sets_only=True)
            st.rerun()
        except InputError as error:
            show_input_error(error)
        finally:
            release_files(files)
    if upload_result := st.session_state.pop("added_files", None):
        added, unrecognised = upload_result
        st.success(
            tr("Added {count} of {total} files.", count=len(added), total=len(added) + len(unrecognised))
        )
        if unrecognised:
            names = ", ".join(unrecognised[:MAX_LISTED_FILE_NAMES])
            st.warning(escape_markdown(tr("These match no known file: {names}", names=names)))
    st.caption(escape_markdown(tr("Data directory: {directory}", directory=get_data_directory())))


header_container = st.container()
st.subheader(tr("Archive"), anchor=False)
with st.container():
    show_archive_selector()
with header_container:
    archive = session.get_scenario().archive
    summary = tr(
        "Analogs come from **{archive}** ({storms:,} storms). **{ready} of {total}** optional data sets are "
        "ready. Every page works without them.",
        archive=escape_markdown(archive.credit),
        storms=len(archive),
        ready=sum(not list_missing_files(key) for key in DATASETS),
        total=len(DATASETS),
    )
    show_page_header(tr("Data"), summary, "analog")

st.subheader(tr("Records"), anchor=False)
card_columns = [
    column for _ in range(0, len(DATASETS), CARDS_PER_ROW) for column in st.columns(CARDS_PER_ROW)
]
for card_column, key in zip(card_columns, DATASETS, strict=False):
    with card_column:
        show_dataset(key)
with st.expander(tr("No network? Add files manually"), icon=":material/upload_file:"):
    show_manual_upload()
with show_method_expander():
    st.markdown(
        tr(
            "The embedded archive and the fitted models are included in TyphoonFlow. The records belong to "
            "others, so they are fetched on request. A file is kept only if its SHA-256 hash is the "
            "expected one. An interrupted download resumes the next time."
        )
    )
    st.markdown(
        tr(
            "Records add measured overlays, refitting and scoring. They change no forecast unless you switch "
            "the archive here, or refit a model."
        )
    )
