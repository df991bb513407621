"""Controls that poll the live feeds, and the other active storms that they list.

No request is sent until the user clicks or enables polling.
"""

import os
import time

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from core.errors import InputError
from core.io.feeds.cwa import CWA_KEY_VARIABLE
from core.language import tr
from core.reporting.names import format_storm_name
from core.reporting.text.messages import MIN_REPORTED_PROBABILITY
from core.reporting.text.watch import format_assessment
from core.tracks.track import Track
from core.workspace.watch.alerts import Assessments, assess_active_storms, update_watch
from core.workspace.watch.assessment import Assessment
from core.workspace.watch.feeds import FeedResults, add_feed_results, poll_feeds
from core.workspace.watch.following import get_reservoir_settings
from core.workspace.workspace import Workspace
from pages.common.state import session, watch
from pages.common.state.client import get_user_store
from pages.common.state.notifications import add_notifications, report_input_errors
from pages.common.widgets.text import escape_markdown

POLL_INTERVAL_MIN = 10
_CHECK_INTERVAL_S = 30


def show_feed_controls() -> None:
    """Show the update button and the feed options. Call it inside a horizontal container."""
    st.button(tr("Update from the feeds"), type="primary", icon=":material/sync:", on_click=update_from_feeds)
    with st.popover(tr("Feeds"), icon=":material/satellite_alt:"):
        st.caption(
            tr("CWA gives the track and rain forecasts, and WRA gives the level, inflow, release and rain.")
        )
        is_polling = _show_stored_toggle(
            "keep_up", tr("Update every {minutes} minutes while this page is open", minutes=POLL_INTERVAL_MIN)
        )
        _show_stored_toggle("open_meteo", tr("Also use Open-Meteo's ensemble rain, which is unverified here"))
        if not _get_configured_api_key():
            st.text_input(
                tr("Your CWA key, if you have one"),
                type="password",
                autocomplete="off",
                help=tr(
                    "Free from opendata.cwa.gov.tw, and not required. It is sent to CWA alone, and is not "
                    "stored."
                ),
                key="cwa_key",
                persist_state="session",
            )
    if is_polling:
        _poll_if_due()


def show_other_storms() -> None:
    """Show each other active storm as assessed at the last update, with a button that follows it."""
    assessments = _get_last_assessments()
    if assessments is None or not assessments.others:
        return
    assessed_at = session.get_time_zone().format_time_with_zone(assessments.others[0].time)
    with st.container(border=True):
        caption = tr(
            "Other active storms, as of {time}. This watch's order does not include them. Following one "
            "gives it a watch of its own, and this one stays in the list of storms.",
            time=assessed_at,
        )
        st.caption(escape_markdown(caption))
        for index, other in enumerate(assessments.others):
            is_threat = assessments.is_greater_threat(other) and other.has_alert(MIN_REPORTED_PROBABILITY)
            with st.container(horizontal=True, vertical_alignment="center"):
                show_text = st.warning if is_threat or other.failure else st.markdown
                show_text(escape_markdown(format_assessment(other)), width="stretch")
                st.button(
                    escape_markdown(tr("Follow {storm}", storm=format_storm_name(other.storm))),
                    key=f"follow_storm_{index}",
                    type="primary" if is_threat else "secondary",
                    on_click=follow_storm,
                    args=(other.storm,),
                )


def find_failed_assessment(workspace: Workspace) -> Assessment | None:
    """Return the last update's assessment of the watched storm, if it failed and no input has changed."""
    assessments = _get_last_assessments()
    followed = None if assessments is None else assessments.followed
    is_unchanged = st.session_state.get("assessed_revision") == workspace.log.revision
    return followed if followed and followed.failure and is_unchanged else None


@report_input_errors()
def update_from_feeds() -> None:
    """Poll the feeds, add the results to the watch, and assess every active storm."""
    results = _poll_feeds(watch.load_watch() or session.get_state().workspace)
    with watch.edit_watch() as workspace:
        add_notifications(*update_watch(workspace, results))
    _store_assessments(workspace, results)


@report_input_errors()
def follow_storm(storm: Track) -> None:
    """Update and select the watch of `storm`. A new one has the reservoir settings of the current watch."""
    current = watch.load_watch() or session.get_state().workspace
    results = _poll_feeds(current)
    with watch.edit_storm_watch(storm, current.reservoir_key, get_reservoir_settings(current)) as workspace:
        add_notifications(*add_feed_results(workspace, results, storm))
        if workspace.log.storm is None:
            raise InputError("No bulletin of {storm} could be fetched.", storm=format_storm_name(storm))
    _store_assessments(workspace, results)


def _poll_feeds(workspace: Workspace) -> FeedResults:
    api_key = _get_configured_api_key() or st.session_state.get("cwa_key")
    st.session_state["last_poll_time_s"] = time.monotonic()
    use_open_meteo = get_user_store().get("feeds/open_meteo") is not None
    return poll_feeds(workspace.reservoir, api_key or None, use_open_meteo)


def _store_assessments(workspace: Workspace, results: FeedResults) -> None:
    st.session_state["assessments"] = watch.get_watch_id(), assess_active_storms(workspace, results)
    st.session_state["assessed_revision"] = workspace.log.revision


def _get_last_assessments() -> Assessments | None:
    """Return the assessments of this session's last update, if that was of the current watch."""
    watch_id, assessments = st.session_state.get("assessments", (None, None))
    return assessments if watch_id == watch.get_watch_id() else None


@st.fragment(run_every=_CHECK_INTERVAL_S)
def _poll_if_due() -> None:
    if time.monotonic() - st.session_state.get("last_poll_time_s", -float("inf")) >= 60 * POLL_INTERVAL_MIN:
        update_from_feeds()
        st.rerun()


def _show_stored_toggle(name: str, label: str) -> bool:
    """Show a toggle that is saved in the user store, not the URL, so that opening a link sends no request."""
    storage_key = f"feeds/{name}"
    is_on = get_user_store().get(storage_key) is not None
    st.toggle(
        label,
        **session.bind_value(
            name,
            is_on,
            lambda enabled: (
                get_user_store().put(storage_key, b"on") if enabled else get_user_store().delete(storage_key)
            ),
        ),
    )
    return is_on


def _get_configured_api_key() -> str:
    try:
        return os.environ.get(CWA_KEY_VARIABLE) or str(st.secrets.get(CWA_KEY_VARIABLE, ""))
    except StreamlitSecretNotFoundError:
        return ""
