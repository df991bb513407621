"""The tabs of the Watch page: readings, remarks, forecast history, review and event file."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from core.arrays import HOUR
from core.errors import InputError
from core.language import tr
from core.reporting.exports.charts import build_file_stem
from core.reporting.text.inputs import format_remark
from core.reporting.text.watch import HISTORY_TITLES, REVIEW_TITLES, format_table
from core.times import floor_to_hour
from core.workspace.log.entries import IssuedForecast, LogEntry
from core.workspace.log.event_file import EVENT_SUFFIX, decode_event, encode_event
from core.workspace.log.flags import get_accepted_readings
from core.workspace.log.recording import get_present_time
from core.workspace.watch.issuing import build_history_table
from core.workspace.watch.review import compare_releases, score_forecasts_by_lead
from core.workspace.workspace import Workspace
from pages.common.state import session, view, watch
from pages.common.state.client import load_item
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button, show_download_button, show_file_uploader
from pages.common.widgets.input_forms import show_readings_form, show_remark_form
from pages.common.widgets.text import escape_markdown
from pages.sections.watch.charts import build_issued_forecasts_chart, build_releases_chart

RECENT_ROW_COUNT, BLANK_HOUR_COUNT = 8, 6
MAX_PLOTTED_FORECASTS = 60
FLOW_COLUMNS = ("bias_cms", "rmse_cms", "persistence_rmse_cms")


def show_readings(workspace: Workspace) -> None:
    """Show an editor for the stored readings, followed by blank rows for the next hours."""
    stored = workspace.log.get_readings_table(workspace.reservoir_key)
    first_blank_hour = floor_to_hour(workspace.log.now or get_present_time(workspace.log))
    hours = pd.DatetimeIndex(first_blank_hour + HOUR * np.arange(BLANK_HOUR_COUNT + 1))
    table = pd.DataFrame(index=hours)
    draft_key = f"draft/{watch.get_watch_id()}/readings"
    if stored is not None:
        label = tr("Show all {count:,} hours", count=len(stored))
        show_all = len(stored) > RECENT_ROW_COUNT and view.bind_toggle(
            st.toggle, label, "all_readings", disabled=load_item(draft_key) is not None
        )
        visible_rows = stored if show_all else stored.tail(RECENT_ROW_COUNT)
        table = visible_rows.reindex(visible_rows.index.union(hours))
    show_readings_form(watch.edit_watch, draft_key, table)


def show_remarks(workspace: Workspace) -> None:
    """Show the form for decisions and notes, and the recorded ones, newest first."""
    show_remark_form(watch.edit_watch, f"draft/{watch.get_watch_id()}/remark")
    for entry in reversed(workspace.log.get_remarks(workspace.reservoir_key)):
        st.text(format_remark(entry, session.get_time_zone()))


def show_history(storm_label: str, forecasts: Sequence[IssuedForecast]) -> None:
    """Show a table of the issued `forecasts`, newest first."""
    table = build_history_table(forecasts)
    st.dataframe(
        format_table(table[::-1], HISTORY_TITLES, session.get_time_zone()).round(),
        hide_index=True,
        placeholder="",
    )
    show_csv_button(tr("History as CSV"), f"{storm_label} watch history", lambda: table)


def show_review(storm_label: str, workspace: Workspace, forecasts: Sequence[IssuedForecast]) -> None:
    """Show the scores of `forecasts` against the readings, and the advised, decided and measured releases."""
    time_zone, log, reservoir_key = session.get_time_zone(), workspace.log, workspace.reservoir_key
    readings, remarks = get_accepted_readings(workspace), log.get_remarks(reservoir_key)
    try:
        scores = score_forecasts_by_lead(forecasts, readings)
    except InputError as error:
        st.info(escape_markdown(str(error)))
    else:
        st.dataframe(
            format_table(scores.round(dict.fromkeys(FLOW_COLUMNS, 0)), REVIEW_TITLES, time_zone),
            hide_index=True,
            placeholder="",
        )
        show_csv_button(tr("Scores as CSV"), f"{storm_label} watch review", lambda: scores)
        title = tr("The forecasts of {storm}, and what was measured", storm=storm_label)
        show_chart(
            build_issued_forecasts_chart(forecasts, readings, title, time_zone, MAX_PLOTTED_FORECASTS),
            f"{storm_label} review",
        )
    releases = compare_releases(forecasts, remarks, readings)
    if releases.drop(columns="time").notna().any(axis=None):
        show_chart(
            build_releases_chart(
                releases, tr("Releases made and advised, {storm}", storm=storm_label), time_zone
            ),
            f"{storm_label} releases",
        )
    if readings is not None:
        st.caption(
            tr(
                "For the next fit, add these readings on the page for your own reservoir, or use the "
                "command: watch keep"
            )
        )
        show_csv_button(tr("Readings as CSV"), f"{storm_label} readings", readings.reset_index)


def show_event_file(storm_label: str, entries: Sequence[LogEntry] | None) -> None:
    """Show the controls that open an event file and, unless `entries` is None, save or close the watch."""
    if entries is not None:
        with st.container(horizontal=True):
            name = build_file_stem(storm_label) + EVENT_SUFFIX
            show_download_button(tr("Save the event"), name, lambda: encode_event(entries), "primary")
            st.button(
                tr("Start another watch"),
                on_click=watch.close_watch,
                help=tr("This one stays in the list of storms."),
            )
    show_file_uploader(
        tr("Open an event file"),
        "event_file",
        tr("Saved here, or made by the watch commands."),
        lambda name, data: watch.open_watch(decode_event(data, name)),
    )
