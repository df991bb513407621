"""The list of a storm's inputs, where each can be retracted, restored or corrected."""

import math
from collections.abc import Callable

import streamlit as st

from core.language import Message, tr
from core.reporting.text.inputs import (
    KIND_NAMES,
    STATUS_NAMES,
    format_entry,
    format_setting_text,
    format_source,
)
from core.workspace.log.entries import REMARK_KINDS, LogEntry, Readings, SettingValue, Status
from core.workspace.log.flags import get_input_statuses
from core.workspace.log.recording import confirm_entry, find_entry_to_undo, retract_entry
from core.workspace.log.setting_inputs import add_settings
from core.workspace.workspace import Workspace
from pages.common.state import session
from pages.common.state.notifications import report_input_errors
from pages.common.widgets import input_forms
from pages.common.widgets.input_forms import EditContext
from pages.common.widgets.text import escape_markdown

PAGE_SIZE = 10
_STATUS_COLOURS: dict[Status, str] = {
    "active": "green",
    "superseded": "gray",
    "retracted": "red",
    "flagged": "orange",
}


def show_inputs(workspace: Workspace, edit_context: EditContext) -> None:
    """List the inputs of `workspace`, newest first."""
    entries = workspace.log.inputs[::-1]
    if not entries:
        st.caption(tr("Nothing has been entered for this storm."))
        return
    page_count = math.ceil(len(entries) / PAGE_SIZE)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if (newest := find_entry_to_undo(workspace)) is not None:
            st.button(
                tr("Undo the newest input"),
                icon=":material/undo:",
                key="undo_input",
                on_click=_apply_entry_action,
                args=(edit_context, retract_entry, newest.id),
            )
        page = 1
        if page_count > 1:
            page = st.number_input(
                tr("Page, of {count}", count=page_count), 1, page_count, key="input_page", width=160
            )
    statuses = get_input_statuses(workspace)
    for entry in entries[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]:
        with st.container(border=True, gap="xsmall", key=f"input_{entry.id}"):
            _show_entry(workspace, entry, statuses[entry.id], edit_context)


def _show_entry(workspace: Workspace, entry: LogEntry, status: Status, edit_context: EditContext) -> None:
    time_zone, is_in_use = session.get_time_zone(), workspace.log.get_status(entry) == "active"
    details = [tr("Source: {source}", source=format_source(entry))]
    if workspace.is_watch:
        details.insert(0, f"#{entry.id}")
    if entry.valid_time is not None:
        details.append(tr("for {time}", time=time_zone.format_time_with_zone(entry.valid_time)))
    if entry.recorded_at is not None:
        details.append(tr("entered {time}", time=time_zone.format_time(entry.recorded_at)))
    is_other_reservoir = entry.reservoir not in (None, workspace.reservoir_key)
    if is_other_reservoir:
        details.append(tr("for another reservoir"))
    with st.container(horizontal=True, vertical_alignment="center"):
        badge = f":{_STATUS_COLOURS[status]}-badge[{STATUS_NAMES[status]}] **{KIND_NAMES[entry.kind]}**"
        summary = escape_markdown(" ".join(format_entry(entry, time_zone).split()))
        st.markdown(f"{badge} · {summary}  \n:small[{escape_markdown(' · '.join(details))}]", width="stretch")
        if is_in_use and not is_other_reservoir:
            st.button(tr("Correct"), key=f"correct_{entry.id}", on_click=_toggle_correction, args=(entry.id,))
        if status in ("flagged", "retracted"):
            label = tr("Confirm") if status == "flagged" else tr("Restore")
            st.button(
                label,
                key=f"confirm_{entry.id}",
                on_click=_apply_entry_action,
                args=(edit_context, confirm_entry, entry.id),
            )
        if status != "retracted":
            st.button(
                tr("Retract"),
                key=f"retract_{entry.id}",
                on_click=_apply_entry_action,
                args=(edit_context, retract_entry, entry.id),
            )
    is_being_corrected = st.session_state.get("corrected_entry") == (session.get_state().root_id, entry.id)
    if is_in_use and is_being_corrected:
        _show_correction(entry, edit_context)


def _show_correction(entry: LogEntry, edit_context: EditContext) -> None:
    item_name = session.get_item_name("draft", f"input_{entry.id}")
    if entry.kind in REMARK_KINDS:
        input_forms.show_remark_form(edit_context, item_name, entry)
    elif entry.kind == "readings":
        input_forms.show_readings_form(edit_context, item_name, entry.get_payload(Readings).to_table())
    elif entry.kind == "setting":
        _show_setting_correction(entry, edit_context)
    else:
        input_forms.show_file_form(edit_context, entry)


def _show_setting_correction(entry: LogEntry, edit_context: EditContext) -> None:
    value = entry.get_payload(SettingValue)
    label, _ = format_setting_text(value.parameter, None, session.get_time_zone())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"setting_correction_{entry.id}"
        text = st.text_input(
            label, value.text or "", key=key, placeholder=tr("default"), persist_state="session"
        )
        is_submitted = st.button(tr("Save the correction"), type="primary", key=f"{key}_save")

    def apply_correction(workspace: Workspace) -> list[Message]:
        params = {value.parameter: text.strip() or None}
        return add_settings(workspace, params, entry.valid_time, replaces=(entry.id,))

    if is_submitted:
        input_forms.submit_change(edit_context, apply_correction)


@report_input_errors()
def _apply_entry_action(
    edit_context: EditContext, action: Callable[[Workspace, int], None], entry_id: int
) -> None:
    with edit_context() as workspace:
        action(workspace, entry_id)


def _toggle_correction(entry_id: int) -> None:
    selected = session.get_state().root_id, entry_id
    st.session_state["corrected_entry"] = (
        None if st.session_state.get("corrected_entry") == selected else selected
    )
