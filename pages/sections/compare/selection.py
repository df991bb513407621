"""Selection of the storms that the Compare storms page compares with the current storm."""

from contextlib import suppress

import streamlit as st

from core.errors import InputError
from core.language import tr
from core.reporting.charts import theme
from core.reporting.names import format_storm_name
from core.tracks.archive import Archive
from core.tracks.embedded import load_embedded_archive
from core.tracks.track import Track
from core.workspace.scenario import Scenario
from pages.common.state import session, view
from pages.common.widgets.text import escape_markdown

MAX_COMPARED_STORMS = len(theme.CATEGORICAL)
_DEFAULT_STORM_LABELS = ("Fitow 2013", "Dujuan 2015")


def show_storm_selector(scenario: Scenario) -> list[Track]:
    """Show the multiselect bound to the `with` URL parameter, and return the selected tracks."""
    archive, query_value = scenario.archive, view.get_param("with")
    identifiers = (query_value or "").split("|")[:MAX_COMPARED_STORMS]
    linked_tracks = {
        track.storm_id: track for identifier in identifiers if (track := _find_track(identifier, archive))
    }
    if query_value is not None:
        view.set_param("with", view.join_url_values(linked_tracks))
    tracks_by_id = archive.by_id | linked_tracks
    captions = {track.storm_id: track.caption for track in linked_tracks.values()}
    captions |= {track.storm_id: caption for caption, track in archive.by_caption.items()}
    selected_ids = view.bind_choices(
        st.multiselect,
        escape_markdown(tr("Compare {storm} with", storm=format_storm_name(scenario.storm))),
        captions,
        "with",
        [track.storm_id for track in archive.tracks if track.label in _DEFAULT_STORM_LABELS],
        format_func=captions.__getitem__,
        placeholder=tr("Choose a storm"),
        max_selections=MAX_COMPARED_STORMS - 1,
    )
    return [tracks_by_id[storm_id] for storm_id in selected_ids]


def open_comparison(storm_ids: list[str]) -> None:
    """Open the Compare storms page for `storm_ids` of the embedded archive. The first becomes current."""
    session.select_storm(storm_ids[0])
    view.set_param("with", view.join_url_values(storm_ids[1:]), "compare")
    st.switch_page("pages/compare.py")


def _find_track(identifier: str, archive: Archive) -> Track | None:
    """Find a track by id in `archive` or the embedded archive, or return None.

    Links from release 0.1 have an `identifier` that starts with the storm's name and year instead.
    """
    if track := archive.by_id.get(identifier) or load_embedded_archive().by_id.get(identifier):
        return track
    with suppress(InputError):
        return archive.find(" ".join(identifier.split()[:2])) if identifier else None
    return None
