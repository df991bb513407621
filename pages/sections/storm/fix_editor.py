"""The Storm page's editor for typing a new storm's fixes, or correcting those of the selected storm."""

from typing import Any

import pandas as pd
import streamlit as st

from core.errors import InputError
from core.io.tracks.editing import apply_track_edits, build_editable_fixes, parse_edited_track
from core.language import tr
from pages.common.state import session, storms
from pages.common.state.client import delete_item, load_params, save_params
from pages.common.widgets.editor import build_time_column, show_table_editor
from pages.common.widgets.upload_form import show_input_error

BLANK_ROW_COUNT = 6
MAX_NAME_LENGTH = 60


def show_fix_editor() -> None:
    """Show the fix table, and save it as a track when the user submits it."""
    state, time_zone = session.get_state(), session.get_time_zone()
    storm = state.scenario.visible_track
    is_blank = st.toggle(
        tr("Start from an empty table"), key=f"fixes_blank-{state.root_id}", persist_state="session"
    )
    rows = build_editable_fixes(storm, time_zone)
    if is_blank:
        rows = pd.DataFrame("", range(BLANK_ROW_COUNT), rows.columns).assign(kind="observed")
    draft_key = "draft/new_fixes" if is_blank else f"draft/{state.root_id}/fixes_{storm.fingerprint}"
    name_key = f"{draft_key}_name"
    name = load_params(name_key).get("name", tr("My storm") if is_blank else storm.name)
    st.text_input(
        tr("Name"),
        max_chars=MAX_NAME_LENGTH,
        **session.bind_value("fixes_name", name, lambda text: save_params(name_key, {"name": text})),
    )
    draft = show_table_editor(draft_key, rows, _build_column_config(), hide_index=False, height=320)
    st.caption(
        tr(
            "Type times like 2015-08-07 08:00, or paste from a spreadsheet. Pressure, wind and radii may "
            "stay blank. A new name, or a change to a storm of the archive, is saved as another storm."
        )
    )
    if not st.button(tr("Use these fixes"), type="primary", key="use_fixes"):
        return
    try:
        edited_track = parse_edited_track(
            draft.rows, name, time_zone, None if is_blank else storm.wind_period_min
        )
        if is_blank:
            storms.select_track(edited_track)
        else:
            storms.save_track_edit(storm, apply_track_edits(storm, edited_track))
    except InputError as error:
        show_input_error(error)
    else:
        draft.discard()
        delete_item(name_key)


def _build_column_config() -> dict[str, Any]:
    kind_labels: dict[object, str] = {"observed": tr("observed"), "forecast": tr("forecast")}
    text_column = st.column_config.TextColumn
    return {
        "time": build_time_column(tr("Time"), width=135),
        "lat": text_column(tr("Latitude (°N)"), width=95),
        "lon": text_column(tr("Longitude (°E)"), width=100),
        "pressure_hpa": text_column(tr("Pressure (hPa)"), width=100),
        "wind_ms": text_column(tr("Wind (m/s)"), width=90),
        "kind": st.column_config.SelectboxColumn(
            tr("Kind"),
            options=["observed", "forecast"],
            format_func=kind_labels.__getitem__,
            default="observed",
            width=80,
        ),
        "radius70_km": text_column(tr("70% radius (km)"), help=tr("Of an official forecast"), width=120),
        "gale_radius_km": text_column(tr("Gale radius (km)"), width=120),
    }
