"""Banners above every page: notifications, rejected uploads, and the notice that a copy is selected."""

import streamlit as st

from core.language import ERROR, INFO, WARNING, join_sentences, tr
from core.reporting.text.inputs import KIND_NAMES, format_entry, format_source
from core.reporting.text.messages import format_messages
from core.workspace.workspace import Workspace
from pages.common.state import gauge_uploads, session, storms
from pages.common.state.notifications import get_notifications, report_input_errors
from pages.common.widgets.text import escape_markdown

MAX_LISTED_CHANGES = 6
MAX_CHANGE_LENGTH = 80


def show_notices(shows_storm: bool) -> None:
    """Draw the banners. Those about the selected storm are drawn only if `shows_storm`."""
    with st.container():
        rejections = gauge_uploads.retry_pending_uploads() if shows_storm else []
        for severity, show_alert in ((ERROR, st.error), (WARNING, st.warning), (INFO, st.info)):
            messages = [message for message in get_notifications() if message.severity == severity]
            if messages:
                show_alert(
                    "  \n".join(map(escape_markdown, format_messages(messages, session.get_time_zone())))
                )
        for upload, reason in rejections:
            text = tr("The file {name} is not used. {reason}", name=upload.name, reason=reason)
            st.error(escape_markdown(text), icon=":material/error:")
        if shows_storm and session.get_state().is_copy:
            _show_copy_banner()


def _show_copy_banner() -> None:
    state = session.get_state()
    if state.is_watched:
        badge, text = tr("Unsaved trial"), tr("The watch's record changes only if you save this.")
        save_label, discard_label = tr("Save to the watch"), tr("Discard the trial")
    else:
        badge = tr("Copy")
        text = tr("This copy comes from a link or an example. Your own inputs are unchanged.")
        save_label, discard_label = tr("Save to my inputs"), tr("Discard the copy")
    details = _format_trial_changes(state.workspace) if state.is_watched else ""
    with st.container(border=True, horizontal=True, vertical_alignment="center", key="copy_banner"):
        st.markdown(
            f":orange-badge[{badge}] {escape_markdown(join_sentences([text, details]))}", width="stretch"
        )
        st.button(save_label, key="save_copy", on_click=report_input_errors()(storms.save_copy))
        st.button(discard_label, key="discard_copy", on_click=report_input_errors()(storms.discard_copy))


def _format_trial_changes(trial: Workspace) -> str:
    """Return the first `MAX_LISTED_CHANGES` active inputs of `trial` that its watch does not have."""
    changes = [
        format_entry(entry, session.get_time_zone())[:MAX_CHANGE_LENGTH]
        if entry.kind == "setting"
        else join_sentences([tr("{label}:", label=KIND_NAMES[entry.kind]), format_source(entry)])
        for entry in trial.log.inputs
        if entry.id >= trial.min_entry_id and trial.log.get_status(entry) == "active"
    ]
    if len(changes) > MAX_LISTED_CHANGES:
        changes = [*changes[:MAX_LISTED_CHANGES], "…"]
    return tr("; ").join(changes)
