"""Forms that add readings, notes and files to a workspace. Their drafts are stored until they are used."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from core.errors import InputError
from core.io.gauges.options import GaugeOptions
from core.io.tables.editor_cells import parse_number_cell
from core.io.tables.options import use_option_formatter
from core.io.tracks.inference import WIND_UNITS
from core.io.tracks.options import TrackOptions
from core.language import Message, tr
from core.reporting.text.inputs import COLUMN_LABELS
from core.reporting.text.messages import format_message
from core.workspace.log.entries import LogEntry, Remark
from core.workspace.log.file_inputs import CONTENTS, Content, add_files, read_input_file
from core.workspace.log.gauge_inputs import add_typed_readings, diff_reading_rows, format_reading_rows
from core.workspace.log.recording import MAX_REMARK_LENGTH, add_remark
from core.workspace.workspace import Workspace
from pages.common.private_api import release_files
from pages.common.state import session
from pages.common.state.client import delete_item, load_params, save_params
from pages.common.state.notifications import add_notifications
from pages.common.state.uploads import OPTION_LABELS, Upload, get_control_label, save_upload
from pages.common.widgets.editor import build_time_column, show_table_editor
from pages.common.widgets.text import escape_markdown

# Opens the workspace for a change, and saves it: `session.edit_inputs` or `watch.edit_watch`.
EditContext = Callable[[], AbstractContextManager[Workspace]]

CONTENT_NAMES = {
    "track": Message("Bulletins or a track"),
    "rain-forecast": Message("A rain forecast"),
    "readings": Message("Readings"),
}
TIME_ZONE_LABELS = {"UTC": Message("UTC"), "+08:00": Message("Taiwan time")}
# The label by which an error refers to the control that resolves it, by read option.
CONTROL_LABELS = {
    "time_zone": get_control_label("time_zone"),
    "wind_unit": get_control_label("wind_unit"),
    "as": Message("“File contents”"),
    "storm": Message("“Storm, if the files contain several”"),
}
FALLBACK_CONTROL_LABEL = Message("the correction under the upload on the Inflow or Storm page")
MAX_VISIBLE_ROWS, SCROLLED_HEIGHT_PX = 16, 560
MAX_NAME_LENGTH, MAX_NUMBER_LENGTH = 60, 20


def show_file_form(edit_context: EditContext, replaced_entry: LogEntry | None = None) -> None:
    """Draw a form that adds files, or that corrects `replaced_entry` with a file."""
    key = f"files_{replaced_entry.id if replaced_entry else 'new'}"
    version = st.session_state.get(f"{key}_version", 0)

    def build_arguments(name: str) -> dict[str, Any]:
        return {"key": f"{key}_{version}_{name}", "persist_state": "session"}

    label = tr("The corrected file") if replaced_entry else tr("Bulletins, a rain forecast or readings")
    files = st.file_uploader(label, accept_multiple_files=True, key=f"{key}_{version}")
    content: Content | None = None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        auto_detect_options: dict[str, Any] = {"index": None, "placeholder": tr("Automatic")}
        if replaced_entry is None:
            content = st.selectbox(
                tr("File contents"),
                CONTENTS,
                format_func=lambda code: str(CONTENT_NAMES[code]),
                **auto_detect_options,
                **build_arguments("content"),
            )
        else:
            content = next((kind for kind in CONTENTS if kind == replaced_entry.kind), "track")
        zone = st.selectbox(
            str(OPTION_LABELS["time_zone"]),
            TIME_ZONE_LABELS,
            format_func=lambda code: str(TIME_ZONE_LABELS[code]),
            **auto_detect_options,
            **build_arguments("zone"),
        )
        wind_unit = st.selectbox(
            str(OPTION_LABELS["wind_unit"]), WIND_UNITS, **auto_detect_options, **build_arguments("unit")
        )
        storm_name = st.text_input(
            tr("Storm, if the files contain several"), max_chars=MAX_NAME_LENGTH, **build_arguments("storm")
        )
        is_submitted = st.button(
            tr("Save the correction") if replaced_entry else tr("Add to the watch"),
            type="primary",
            key=f"{key}_submit",
        )

    def add_inputs(workspace: Workspace) -> list[Message]:
        if not files:
            raise InputError("Choose a file first.")
        site = workspace.reservoir.model.site
        options = (
            TrackOptions(time_zone=zone, wind_unit=wind_unit),
            GaugeOptions(time_zone=zone, reservoir=site.name),
        )
        with use_option_formatter(lambda option: CONTROL_LABELS.get(option, FALLBACK_CONTROL_LABEL)):
            input_files = [read_input_file(file.name, file.getvalue(), content, *options) for file in files]
            if not workspace.is_watch:  # Links and the Inflow page refer to the file itself.
                for file, input_file in zip(files, input_files, strict=True):
                    upload = Upload.from_bytes(file.name, file.getvalue())
                    save_upload(replace(upload, corrections=input_file.read_options))
            return add_files(
                workspace,
                input_files,
                storm_name.strip() or None,
                (replaced_entry.id,) if replaced_entry else (),
            )

    def reset_form() -> None:
        release_files(files)
        st.session_state[f"{key}_version"] = version + 1

    if is_submitted:
        submit_change(edit_context, add_inputs, reset_form)


def show_readings_form(edit_context: EditContext, item_name: str, readings: pd.DataFrame) -> None:
    """Edit `readings` as a table. Only the cells that differ from it are recorded."""
    time_zone = session.get_time_zone()
    columns = {name: st.column_config.TextColumn(str(label)) for name, label in COLUMN_LABELS.items()}
    columns["time"] = build_time_column(tr("Hour ending"))
    height = "content" if len(readings) <= MAX_VISIBLE_ROWS else SCROLLED_HEIGHT_PX
    draft = show_table_editor(item_name, format_reading_rows(readings, time_zone), columns, height=height)
    st.caption(tr("Type or paste one row per hour. Change a cell to correct it, or clear it to delete it."))
    with st.container(horizontal=True):
        is_submitted = st.button(tr("Save these readings"), type="primary", key=f"{item_name}/save")
        if draft.has_edits:
            st.button(tr("Discard the changes"), key=f"{item_name}/discard", on_click=draft.discard)

    def add_inputs(workspace: Workspace) -> list[Message]:
        return add_typed_readings(workspace, diff_reading_rows(draft.base, draft.rows, time_zone))

    if is_submitted:
        submit_change(edit_context, add_inputs, draft.discard)


def show_remark_form(
    edit_context: EditContext, item_name: str, replaced_entry: LogEntry | None = None
) -> None:
    """Draw a form that adds a note or a decision, or that corrects `replaced_entry`."""
    remark = replaced_entry.get_payload(Remark) if replaced_entry else Remark("")
    release_text = "" if remark.release_cms is None else f"{remark.release_cms:g}"
    initial_values = {"text": remark.text, "release": release_text, "author": remark.author}
    field_values = initial_values | load_params(item_name)

    def bind_draft(name: str) -> dict[str, Any]:
        return session.bind_value(
            f"{item_name}/{name}",
            field_values[name],
            lambda text: save_params(item_name, load_params(item_name) | {name: text}),
        )

    st.text_area(
        tr("Note for the next shift and the briefing"), max_chars=MAX_REMARK_LENGTH, **bind_draft("text")
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(
            tr("Release that was ordered, m³/s"), max_chars=MAX_NUMBER_LENGTH, **bind_draft("release")
        )
        st.text_input(tr("Your name"), max_chars=MAX_NAME_LENGTH, **bind_draft("author"))
        label = tr("Save the correction") if replaced_entry else tr("Add to the log")
        is_submitted = st.button(label, type="primary", key=f"{item_name}/save")

    def add_inputs(workspace: Workspace) -> list[Message]:
        correction_fields = (
            {"replaces": (replaced_entry.id,), "valid_time": replaced_entry.valid_time}
            if replaced_entry
            else {}
        )
        add_remark(
            workspace,
            Remark(field_values["text"], field_values["author"], parse_number_cell(field_values["release"])),
            **correction_fields,
        )
        return []

    if is_submitted:
        submit_change(edit_context, add_inputs, lambda: delete_item(item_name))


def submit_change(
    edit_context: EditContext,
    apply_change: Callable[[Workspace], list[Message]],
    reset_form: Callable[[], None] | None = None,
) -> None:
    """Call `apply_change` in `edit_context`, then call `reset_form` and rerun.

    On `InputError`, show the error and preserve the draft.
    """
    try:
        with st.spinner(tr("Forecasting")), edit_context() as workspace:
            messages = apply_change(workspace)
    except InputError as error:
        st.error(
            escape_markdown(format_message(error.message, session.get_time_zone())), icon=":material/error:"
        )
        return
    add_notifications(*messages)
    if reset_form is not None:
        reset_form()
    st.session_state.pop("corrected_entry", None)
    st.rerun()
